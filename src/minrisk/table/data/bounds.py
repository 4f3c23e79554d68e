"""The limits on table models. docs/limits.md gives each with its reason."""

MOST_CLASSES = 1_000
MOST_KEYS = 250_000  # levels or words counted in one column
MOST_PINNED_KEYS = 10_000  # of those, the commonest in the planning sample, which always stay
MOST_TALLY_CELLS = 25_000_000  # keys times classes, in one column
MOST_COVARIANCE_CELLS = 20_000_000  # classes times numbers squared; `gaussian` needs 120 bytes each
LARGEST_NUMBER = 1e100  # its square, summed over any table, stays finite
LARGEST_MODEL_FILE = 2**30  # bytes
MOST_MODEL_VALUES = 200_000_000  # numbers in a model's arrays, once unpacked
