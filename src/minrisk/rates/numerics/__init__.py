"""Tails, quantiles and integrals on the logit scale, which all the distributions share."""
