"""Leads for a person to follow: help between entries, and copies."""
