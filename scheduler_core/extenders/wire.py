"""The JSON that passes between a scheduler and an extender."""

from fractions import Fraction
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import Struct, field
from msgspec.structs import FieldInfo

from scheduler_core.objects.quantity import Quantity, ResourceList, thousandths
from scheduler_core.objects.storage import Resources

T = TypeVar("T")

# kube-scheduler sends these even when they are empty, and an extender may count on that.
_ALWAYS = {"metadata", "spec", "status"}
_BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_DECIMAL = ("m", "", "k", "M", "G", "T", "P", "E")


def as_served(value: Any) -> Any:
    """An object as the API server has it: with defaults spelt out, and quantities as canonical strings."""
    if isinstance(value, tuple):
        return [as_served(item) for item in value]
    if not isinstance(value, Struct):
        return value
    served = {}
    for each in _fields(type(value)):
        item = getattr(value, each.name)
        unset = item == {} or (item == each.default and (not item or isinstance(item, Struct)))
        if not unset or each.name in _ALWAYS or (each.type is Resources and hasattr(value, "image")):
            quantities = each.type == ResourceList
            served[each.encode_name] = {k: _canonical(q) for k, q in item.items()} if quantities else as_served(item)
    return served


def _canonical(quantity: Quantity) -> str:
    value = Fraction(thousandths(quantity), 1000)
    if not value:
        return "0"
    if str(quantity).endswith("i") and value.denominator == 1 and value >= 1024:
        number, base, suffixes = int(value), 1024, list(_BINARY)
    else:
        number, base, suffixes = int(value * 1000), 1000, list(_DECIMAL)
    while number % base == 0 and len(suffixes) > 1:
        number, suffixes = number // base, suffixes[1:]
    return f"{number}{suffixes[0]}"


class Answer(Struct, rename=lambda name: name.replace("_", "")):
    """As Go decodes: keys in any case of letters, and null for whatever is absent."""


class Name(Answer):
    name: str = ""


class NodeItem(Answer):
    metadata: Name = field(default_factory=Name)


class NodeList(Answer):
    items: list[NodeItem] = []


class FilterResult(Answer):
    nodes: NodeList | None = None
    node_names: list[str] | None = None
    failed_nodes: dict[str, str] = {}
    failed_and_unresolvable_nodes: dict[str, str] = {}
    error: str = ""


class HostPriority(Answer):
    host: str = ""
    score: int = 0


class MetaPod(Answer):
    uid: str = ""


class MetaVictims(Answer):
    pods: list[MetaPod] = []
    num_pdb_violations: int = 0


class PreemptionResult(Answer):
    node_name_to_meta_victims: dict[str, MetaVictims] = {}


class BindingResult(Answer):
    error: str = ""


def decode_answer(body: bytes, kind: type[T]) -> T:
    return msgspec.convert(_folded(msgspec.json.decode(body), kind), kind)


def _folded(value: Any, kind: Any) -> Any:
    """Lowers the keys that name fields, and leaves those that name nodes."""
    origin, arguments = get_origin(kind), get_args(kind)
    if type(None) in arguments:
        return _folded(value, arguments[0])
    if value is None:
        return [] if origin is list else "" if kind is str else {}
    if origin is list and isinstance(value, list):
        return [_folded(item, arguments[0]) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: _folded(item, arguments[1]) for key, item in value.items()}
    if origin is None and issubclass(kind, Answer) and isinstance(value, dict):
        given = {key.lower(): item for key, item in value.items() if item is not None}
        known = {each.encode_name: each.type for each in _fields(kind)}
        return {key: _folded(item, known[key]) for key, item in given.items() if key in known}
    return value


@cache
def _fields(kind: Any) -> tuple[FieldInfo, ...]:
    return msgspec.structs.fields(kind)
