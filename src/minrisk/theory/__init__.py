"""Exact answers for known distributions."""
