"""Statistics over a result."""
