"""Teams, their entries, and matchmaking among them."""
