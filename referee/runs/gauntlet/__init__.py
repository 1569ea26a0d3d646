"""One bot against each of the others."""
