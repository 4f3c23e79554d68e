"""Rates from counts: their posteriors, their comparison, and shrinkage across groups.

`tally` and `readers` turn a table into `counts`. Those update a `beta`, `gamma`, `dirichlet` or
`mean`, and `estimate`, `shrink`, `compare` and `plan` work out a result.
"""
