"""A seat for a person."""
