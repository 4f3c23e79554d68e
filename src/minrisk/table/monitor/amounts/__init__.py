"""How decided amounts turned out: the sums of any such rows, and the audit."""
