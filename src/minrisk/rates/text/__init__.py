"""Results as records, tables and sentences."""
