"""The sweeps as a careful user writes them by hand: on losses that they draw, and on a table of rounds."""
