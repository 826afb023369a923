"""From a document's mappings to Structs, as strictly as kube-scheduler: an unknown field is an error."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from scheduler_core.errors import InputError

T = TypeVar("T")

_TYPE_NAMES = {
    "str": "a string",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "object": "a mapping",
    "array": "a list",
    "bytes": "base64 text",
}
_type_info: Callable[[Any], inspect.Type] = cache(inspect.type_info)


def refusal(field: str, problem: str) -> InputError:
    return InputError(f"{field.strip('.')}: {problem}" if field else problem)


def quoted(value: object) -> str:
    return repr(str(value)[:80])


def suggestion(name: str, known: list[str]) -> str:
    by_lower_case = {each.lower(): each for each in known}
    close = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.8)
    return f"; did you mean {by_lower_case[close[0]]}?" if close else ""


def decode(value: Any, kind: type[T], field: str = "") -> T:
    try:
        return msgspec.convert(_tidied(value, _type_info(kind), field), kind)
    except msgspec.ValidationError as error:
        raise _explained(str(error), field) from None


def _tidied(value: Any, info: inspect.Type, field: str) -> Any:
    """Refuses unknown fields, and leaves out the blank ones."""
    match info, value:
        case inspect.UnionType(), _:
            return _tidied(value, next(each for each in info.types if not isinstance(each, inspect.NoneType)), field)
        case inspect.StructType(), dict():
            types = {each.encode_name: each.type for each in info.fields}
            for key in value:
                if key not in types:
                    raise refusal(f"{field}.{key[:80]}", "unknown field" + suggestion(key[:80], list(types)))
            given = {key: item for key, item in value.items() if not _is_blank(item, types[key])}
            return {key: _tidied(item, types[key], f"{field}.{key}") for key, item in given.items()}
        case inspect.VarTupleType(), list():
            return [_tidied(item, info.item_type, f"{field}[{index}]") for index, item in enumerate(value)]
        case inspect.IntType(), float() if value.is_integer():
            return _tidied(int(value), info, field)
        case inspect.IntType(), int() if not -(2**63) <= value < 2**63:
            raise refusal(field, "out of range")
        case inspect.LiteralType(), _ if value not in info.values:
            allowed = ", ".join(str(each) for each in info.values if each)
            raise refusal(field, f"{quoted(value)} is not one of {allowed}")
    return value


def _is_blank(value: Any, info: inspect.Type) -> bool:
    """To Kubernetes, null means absent, and so does an empty word where there is a choice of words."""
    return value is None or (value == "" and isinstance(info, inspect.LiteralType))


def _explained(message: str, field: str) -> InputError:
    """msgspec's complaint, in the words of a configuration file."""
    problem, _, path = message.partition(" - at `$")
    field += path.removesuffix("`")
    if missing := re.fullmatch(r"Object missing required field `(\w+)`", problem):
        return refusal(f"{field}.{missing[1]}", "required")
    if types := re.fullmatch(r"Expected `(.+)`, got `(\w+)`", problem):
        wanted = " or ".join(_TYPE_NAMES[name] for name in types[1].split(" | ") if name in _TYPE_NAMES)
        problem = f"must be {wanted}, not {_TYPE_NAMES.get(types[2], types[2])}"
    return refusal(field, problem)
