"""Learning each row's distribution of an amount."""
