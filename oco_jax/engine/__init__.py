"""One round, and the ways to play many: `play` for one game and `sweep` for thousands."""
