"""Learning a model: its plan, its counts and its weights."""
