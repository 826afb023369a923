"""Rules for numbers, names, durations and selectors."""

import re
from collections.abc import Hashable, Iterable

from scheduler_core.config.decoding import quoted, refusal
from scheduler_core.objects.selectors import NodeSelectorTerm, Requirement

INT32_MAX = 2**31 - 1

_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DOMAIN = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*"
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = rf"([0-9]{{1,19}}(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})"


def check_range(number: int | None, field: str, low: int, high: int | None = None) -> None:
    if number is not None and (number < low or (high is not None and number > high)):
        bounds = f"at least {low}" if high is None else low if low == high else f"between {low} and {high}"
        raise refusal(field, f"must be {bounds}, not {number}")


def check_qualified_name(name: str, field: str) -> None:
    """The form of label keys and of resource names."""
    if len(name.rpartition("/")[0]) > 253 or not re.fullmatch(f"({_DOMAIN}/)?{_WORD}", name[:400]):
        rule = "an optional domain and '/', then up to 63 letters, digits, '-', '_' and '.'"
        raise refusal(field, f"{quoted(name)} is not a valid name: {rule}" if name else "required")


def check_plugin_name(name: str, field: str) -> None:
    """Any other name may be a plugin of a user's. It ends up in messages, and in flags to copy."""
    if not re.fullmatch(r"[\w./-]{1,253}", name, re.A):
        raise refusal(field, f"{quoted(name)} is not a plugin's name: letters, digits and _./-" if name else "required")


def check_distinct(values: Iterable[Hashable], field: str) -> None:
    seen = set()
    for index, value in enumerate(values):
        if value in seen:
            raise refusal(f"{field}[{index}]", f"{quoted(value)} is listed twice")
        seen.add(value)


def parse_duration(text: str, field: str) -> float:
    """Seconds, from Go's spelling."""
    if text == "0":
        return 0.0
    if not re.fullmatch(f"[-+]?(?:{_DURATION_PART})+", text):
        raise refusal(field, f"{quoted(text)} is not a duration, such as 500ms, 30s or 1m30s")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_DURATION_PART, text))
    return round(-seconds if text[0] == "-" else seconds, 9)


def _check_expression(requirement: Requirement, field: str) -> None:
    check_qualified_name(requirement.key, f"{field}.key")
    operator, values = requirement.operator, requirement.values
    if operator in ("In", "NotIn") and not values:
        raise refusal(f"{field}.values", f"required with the operator {operator}")
    if operator in ("Exists", "DoesNotExist") and values:
        raise refusal(f"{field}.values", f"must be empty with the operator {operator}")
    if operator in ("Gt", "Lt") and not (len(values) == 1 and values[0].isdecimal()):
        raise refusal(f"{field}.values", f"must be one whole number with the operator {operator}")
    for value in values:
        if value and not re.fullmatch(_WORD, value):
            raise refusal(f"{field}.values", f"{quoted(value)} is not a valid label value")


def check_node_term(term: NodeSelectorTerm, field: str) -> None:
    for index, requirement in enumerate(term.match_expressions):
        _check_expression(requirement, f"{field}.matchExpressions[{index}]")
    for index, requirement in enumerate(term.match_fields):
        if requirement.operator not in ("In", "NotIn") or len(requirement.values) != 1:
            raise refusal(f"{field}.matchFields[{index}]", "must have the operator In or NotIn, and a single value")
