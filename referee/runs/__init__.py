"""What ties bots, play, store and standings together: run, resume, compare, check, verify."""
