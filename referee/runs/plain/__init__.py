"""A plain run: every bot against every other."""
