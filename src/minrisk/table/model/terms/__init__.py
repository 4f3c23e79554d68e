"""Terms: each counts a batch of rows, and gives every row its log evidence per class."""
