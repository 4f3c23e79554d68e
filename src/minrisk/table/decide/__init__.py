"""The columns that `decide` adds to rows, with reasons and drift: for files, frames and one row."""
