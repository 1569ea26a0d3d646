"""Entries against fixed baselines."""
