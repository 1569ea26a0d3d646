"""Searching for a bot's best numbers."""
