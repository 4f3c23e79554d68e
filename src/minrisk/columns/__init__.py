"""Cells as numbers, dates and levels, for files and frames alike.

Nothing is imported here, since `numerals` must load without NumPy or Polars.
"""
