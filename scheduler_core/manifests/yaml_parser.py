"""YAML as kubectl reads it, built from libyaml's events.

PyYAML's own composer recurses in C without a bound, and resolves scalars otherwise than Kubernetes does:
`1:30` would be 90, `1e3` a string and `2025-01-01` a date.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import yaml

from scheduler_core.errors import InputError
from scheduler_core.manifests.limits import MAX_ALIAS_BYTES, MAX_DEPTH

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"), False),
}
_OCTAL = re.compile(r"[-+]?0[0-7]+")
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]*|0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+)")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?")
_LONGEST_NUMBER = 64
_STRING_TAGS = ("!", "tag:yaml.org,2002:str", "tag:yaml.org,2002:binary")


class _RefusedError(Exception):
    pass


@dataclass(slots=True)
class _Collection:
    """A mapping or a sequence that is still open."""

    value: dict[str, Any] | list[Any]
    anchor: str | None = None
    size_before: int = 0
    key: str | None = None


def parse_yaml(data: bytes, name: str) -> list[Any]:
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(data)
    builder = _Builder(allowed_size=MAX_ALIAS_BYTES + 10 * len(data))
    try:
        while (event := loader.get_event()) is not None:
            builder.take(event)
    except _RefusedError as error:
        raise InputError(f"{name}: line {event.start_mark.line + 1}: {error}") from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        raise InputError(f"{name}: {place}not valid YAML: {error.problem}{_advice(data, mark)}") from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError(f"{name}: not YAML or JSON: it holds control characters") from None
    finally:
        loader.dispose()
    return builder.documents


def _advice(data: bytes, mark: yaml.Mark | None) -> str:
    line = b"".join(data.split(b"\n", mark.line + 1)[mark.line : mark.line + 1]) if mark else b""
    if b"{{" in line:
        return "; if this is a template, render it first"
    return "; indent with spaces, not tabs" if line.lstrip(b" ").startswith(b"\t") else ""


class _Builder:
    def __init__(self, allowed_size: int) -> None:
        self.documents: list[Any] = []
        self._open = [_Collection(self.documents)]
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0  # Roughly the bytes of JSON so far, with every alias written out.
        self._allowed_size = allowed_size

    def take(self, event: yaml.Event) -> None:
        if isinstance(event, yaml.ScalarEvent):
            plain = event.implicit[0] if event.tag is None else event.tag not in _STRING_TAGS
            value = _resolve(event.value) if plain and len(event.value) <= _LONGEST_NUMBER else event.value
            self._size += (size := len(event.value) + 4)
            self._add(value, event.anchor, size)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self._open) > MAX_DEPTH:
                raise _RefusedError(f"nested more than {MAX_DEPTH} levels deep")
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            self._open.append(_Collection({} if is_mapping else [], event.anchor, self._size))
            self._size += 4
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = self._open.pop()
            self._add(closed.value, closed.anchor, self._size - closed.size_before)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _RefusedError("an alias names no anchor before it; quote a value that starts with *")
            value, size = self._anchors[event.anchor]
            self._size += size
            if self._size > self._allowed_size:
                raise _RefusedError(f"aliases expand to more than {self._allowed_size >> 20} MiB")
            self._add(value, None, size)

    def _add(self, value: Any, anchor: str | None, size: int) -> None:
        if anchor is not None:
            self._anchors[anchor] = (value, size)
        parent = self._open[-1]
        if isinstance(parent.value, list):
            parent.value.append(value)
        elif parent.key is None:
            parent.key = value if isinstance(value, str) else _as_key(value)
            if (
                parent.key == "kind"
                and len(self._open) == 2
                and parent.value.get("kind")
                and "metadata" in parent.value
            ):
                raise _RefusedError("a second `kind` in one document; put a line of --- between objects")
        else:
            if parent.key == "<<":
                _merge(parent.value, value)
            else:
                parent.value[parent.key] = value
            parent.key = None


def _as_key(value: Any) -> str:
    if isinstance(value, dict | list):
        raise _RefusedError("a key must be a plain value; if this is a template with {{ }}, render it first")
    return "null" if value is None else str(value).lower()


def _merge(mapping: dict[str, Any], merged: Any) -> None:
    for source in merged if isinstance(merged, list) else [merged]:
        if not isinstance(source, dict):
            raise _RefusedError("<< takes a mapping or a list of mappings")
        for key, value in source.items():
            mapping.setdefault(key, value)


def _resolve(text: str) -> Any:
    return _number(text) if text and text[0] in "+-.0123456789" else _WORDS.get(text, text)


@lru_cache(maxsize=4096)
def _number(text: str) -> int | float | str:
    digits = text.replace("_", "")
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _INTEGER.fullmatch(digits):
        return int(digits, 0)
    if _FLOAT.fullmatch(digits):
        number = float(digits)
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text
