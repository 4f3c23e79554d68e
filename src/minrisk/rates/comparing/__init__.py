"""The parts of a comparison: its chances and intervals, its verdict, and its warnings."""
