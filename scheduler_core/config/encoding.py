"""From Structs back to mappings."""

from typing import Any

import msgspec


def spelt_out(value: Any) -> Any:
    """Like `msgspec.to_builtins`, but a field that has its default is written too, unless that default is empty."""
    if isinstance(value, tuple):
        return [spelt_out(item) for item in value]
    if isinstance(value, dict):
        return {key: spelt_out(item) for key, item in value.items()}
    if not isinstance(value, msgspec.Struct):
        return value
    written = {}
    for field in msgspec.structs.fields(value):
        item = getattr(value, field.name)
        if (spelt := spelt_out(item)) not in (None, "", [], {}) or item != field.default:
            written[field.encode_name] = spelt
    return written
