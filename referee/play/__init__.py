"""Playing matches: the schedule, sittings, table processes and the cluster."""
