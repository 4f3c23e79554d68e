"""How terms state themselves as data: lookups, quadratic forms and trees, under a link.

A form holds numbers that are ready to use, and no counts. Scores, reasons and exports read only
these, so none of them knows the kinds of term.
"""
