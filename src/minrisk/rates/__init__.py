"""Rates from counts: their posteriors, their comparison, and shrinkage across groups.

`tally` and `readers` turn a table into `counts`, and `spread` finds how many independent trials
those are worth. They update a `beta`, `gamma`, `dirichlet` or `mean`, and `estimate`, `shrink`,
`compare` and `plan` work out a result, which `wording` and `charts` show.
"""
