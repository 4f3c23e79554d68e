"""Watching a model on new rows: drift while deciding, and the audit of what it cost."""
