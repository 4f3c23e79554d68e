"""One module for each command. Each parses its flags, makes one call and prints."""
