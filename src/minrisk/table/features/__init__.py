"""The encoder: cells in, features out, by what the first fit settled."""
