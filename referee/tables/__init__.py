"""Playing matches: the wire, the clock, a match, and the table processes, which alone run bots."""
