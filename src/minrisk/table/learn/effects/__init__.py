"""Learning, from a log of past actions, how each one changes the outcome."""
