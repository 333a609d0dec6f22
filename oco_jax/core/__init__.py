"""Components, axes, the roles they play, and random draws."""
