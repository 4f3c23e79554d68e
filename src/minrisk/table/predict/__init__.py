"""Deciding rows, giving reasons, and writing the result."""
