"""A model and its decisions in words: reasons for a row, and a description of the whole."""
