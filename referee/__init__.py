"""A tournament referee for card-playing bots. Only `referee.bot` and `referee.games` are public."""

__version__ = "0.2.0"
