"""A bot as a process: naming, building, the wire, the clock, limits and the sandbox."""
