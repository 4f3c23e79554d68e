"""Judging a model: on held-out rows, against new rows, and in words."""
