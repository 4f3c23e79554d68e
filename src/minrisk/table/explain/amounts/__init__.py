"""A model of an amount in words: reasons for a row, and a description of the whole."""
