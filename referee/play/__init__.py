"""Playing matches: the schedule, sittings and table processes. Only a table process runs a bot."""
