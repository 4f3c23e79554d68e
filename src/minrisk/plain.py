"""Results as the plain values that strict JSON can hold."""

import math


def plain(value: object) -> object:
    """With lists for arrays, dictionaries for records, and None for NaN and the infinities."""
    if hasattr(value, "__dataclass_fields__"):
        value = vars(value)
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
