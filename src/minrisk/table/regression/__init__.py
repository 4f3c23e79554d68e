"""Amounts in place of classes: their fit, their evaluation and audit, and those in words."""
