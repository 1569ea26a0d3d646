"""A tournament referee for card-playing bots. Only `bot`, `games`, `selfplay` and `pettingzoo` are public."""

__version__ = "0.3.0"
