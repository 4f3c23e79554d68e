"""What decided amounts cost on held-out rows."""
