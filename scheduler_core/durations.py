"""Durations as Go prints them, since they stand in kube-scheduler's messages."""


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
