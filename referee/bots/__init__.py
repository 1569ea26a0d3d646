"""From a bot's name to a command that starts it."""
