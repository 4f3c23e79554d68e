"""The version, apart from `minrisk` itself, which names every subject."""

__version__ = "0.2.0"
