"""Confining a bot with bubblewrap: its mounts and its system calls."""
