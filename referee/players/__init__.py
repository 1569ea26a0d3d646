"""One running bot: the wire, the clock, its limits and its faults."""
