"""Numbers only: ratings and the betting test."""
