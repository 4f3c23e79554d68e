"""Auditing a model on new rows: what has moved, and what its decisions have really cost."""
