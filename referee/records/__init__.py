"""A match as data, and its replay. No I/O."""
