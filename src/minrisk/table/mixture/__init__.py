"""Rows with no label as a mixture: their clusters, and how usual each row is."""
