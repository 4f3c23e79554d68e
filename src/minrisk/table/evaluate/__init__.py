"""What decisions cost on held-out rows: splits, learners, scores and their comparison."""
