"""The interface for Python and scikit-learn. Each builds its settings and calls `api`."""
