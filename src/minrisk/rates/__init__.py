"""Rates from counts: their posteriors, their comparison, and shrinkage across groups."""
