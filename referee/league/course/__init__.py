"""A course system's files: rosters, downloads and gradebooks."""
