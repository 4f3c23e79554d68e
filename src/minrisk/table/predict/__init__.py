"""The way of a block of rows: cells to features, to probabilities, and to actions."""
