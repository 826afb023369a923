"""The JSON that passes between a scheduler and an extender."""

import re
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
# Defaults that the API server does not spell out. Every kind of disk shares the field `pool`, which only rbd has.
_IMPLIED = {"node_affinity_policy", "node_taints_policy", "pool"}
_BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_DECIMAL = ("m", "", "k", "M", "G", "T", "P", "E")
_EXPONENT = ("e-3", "", "e3", "e6", "e9", "e12", "e15", "e18")


def as_served(value: Any, name: str = "") -> Any:
    """An object as the API server has it: with defaults spelt out, and quantities as canonical strings."""
    if isinstance(value, tuple):
        return [as_served(item) for item in value]
    if not isinstance(value, Struct):
        return value
    served = {}
    for each in _fields(type(value)):
        item = getattr(value, each.name)
        implied = each.name in _IMPLIED and name != "rbd"
        unset = item == {} or (item == each.default and (implied or not item or isinstance(item, Struct)))
        if not unset or each.name in _ALWAYS or (each.type is Resources and hasattr(value, "image")):
            if each.type == ResourceList:
                served[each.encode_name] = {resource: _canonical(quantity) for resource, quantity in item.items()}
            else:
                served[each.encode_name] = as_served(item, each.name)
    return served


def _canonical(quantity: Quantity) -> str:
    value = Fraction(thousandths(quantity), 1000)
    if not value:
        return "0"
    if str(quantity).endswith("i") and value.denominator == 1 and value >= 1024:
        number, base, suffixes = int(value), 1024, list(_BINARY)
    else:
        with_exponent = isinstance(quantity, str) and re.search(r"[eE][-+]?\d", quantity)
        number, base, suffixes = int(value * 1000), 1000, list(_EXPONENT if with_exponent else _DECIMAL)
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
