"""From a bot as the user names it to a hashed copy: specs, archives, excludes and bot.toml."""
