"""Ratings, comparisons and the tables that show them."""
