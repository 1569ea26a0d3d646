"""A bot author's tools: starter kits, check, debug, and a seat for a person."""
