"""From a bot's copy to a command that starts it: toolchains, compiling and the cache."""
