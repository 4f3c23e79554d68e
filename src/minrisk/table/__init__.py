"""Models of labelled tables: lists of terms whose counts add."""
