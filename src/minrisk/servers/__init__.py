"""Servers that keep a model or a store ready, and answer other programs over a socket."""
