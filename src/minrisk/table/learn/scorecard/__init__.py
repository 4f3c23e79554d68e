"""Learning a scorecard: its bins, the order of its levels, and its points."""
