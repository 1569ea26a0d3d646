"""One loop that plays and stores matches, and a source of matches for each kind of run."""
