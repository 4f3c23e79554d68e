"""A model of effects in words: reasons for a row, and a description of the whole."""
