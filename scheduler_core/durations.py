"""Durations as Go prints them, since they stand in kube-scheduler's messages."""

import re

from scheduler_core.errors import InputError

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"([0-9]{1,12}(?:\.[0-9]{1,9})?)(ms|s|m|h|d)"
MAX_SECONDS = 3650 * 86400


def parse_duration(text: str) -> float:
    """Seconds, from Go's form, which may also have days."""
    if text != "0" and not re.fullmatch(f"(?:{_PART}){{1,5}}", text):
        raise InputError(f"{text[:40]!r} is not a duration, such as 30s, 5m or 1h30m")
    seconds = float(sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text)))
    if seconds > MAX_SECONDS:
        raise InputError(f"{text} is longer than ten years, which is the limit")
    return seconds


def go_duration(seconds: float) -> str:
    """Such as `500ms`, `1m0s` or `1h0m2.5s`, to the microsecond: a difference of two timestamps is no finer."""
    micros = round(max(seconds, 0) * 1e6)
    if 0 < micros < 1000:
        return f"{micros}µs"
    if 0 < micros < 10**6:
        return f"{micros / 1000:g}ms"
    minutes, micros = divmod(micros, 60 * 10**6)
    hours = f"{minutes // 60}h" if minutes >= 60 else ""
    whole, fraction = divmod(micros, 10**6)
    return hours + (f"{minutes % 60}m" if minutes else "") + f"{whole}.{fraction:06}".rstrip("0").rstrip(".") + "s"
