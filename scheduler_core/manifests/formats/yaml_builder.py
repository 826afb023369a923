"""Builds documents from libyaml's events. PyYAML's own composer recurses in C without a bound."""

from dataclasses import dataclass
from typing import Any

import msgspec
import yaml

from scheduler_core.manifests.formats.pieces import LIST_FIELDS, TOO_LARGE, FormatError, Piece, Warn
from scheduler_core.manifests.formats.yaml_scalars import resolve
from scheduler_core.manifests.limits import MAX_ALIAS_BYTES, MAX_DEPTH, MAX_OBJECT_BYTES

_STRING_TAGS = ("!", "tag:yaml.org,2002:str", "tag:yaml.org,2002:binary")
# What a value counts for besides its text, so that the limits bound time as well as memory.
_OVERHEAD = 12
# From this size on a document is no single object, and the items of its lists are handed on as they end.
_LIST_BYTES = 2 * 2**20


class RefusedError(FormatError):
    """Whoever catches it knows the line."""


@dataclass(slots=True)
class _Collection:
    """A mapping or a sequence that is still open."""

    value: Any
    anchor: str | None = None
    size_before: int = 0
    key: str | None = None
    repeated_on: int = 0
    has_merged: bool = False
    is_streamed: bool = False


class Builder:
    def __init__(self, warn: Warn) -> None:
        self.pieces: list[Piece] = []
        self._warn = warn
        self._open: list[_Collection] = []
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0  # Roughly the bytes of JSON so far, with every alias written out.
        self._aliased = 0
        self._handed_on = 0

    def take(self, event: yaml.Event) -> None:
        if isinstance(event, yaml.ScalarEvent):
            plain = event.implicit[0] if event.tag is None else event.tag not in _STRING_TAGS
            self._size += (size := len(event.value) + _OVERHEAD)
            self._add(resolve(event.value) if plain else event.value, event.anchor, size, event)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self._open) >= MAX_DEPTH:
                raise RefusedError(f"nested more than {MAX_DEPTH} levels deep, which is the limit")
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            self._open.append(_Collection({} if is_mapping else [], event.anchor, self._size))
            self._size += 2 * _OVERHEAD
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = self._open.pop()
            self._add(closed.value, closed.anchor, self._size - closed.size_before, event)
        elif isinstance(event, yaml.AliasEvent):
            self._add(self._expand(event.anchor or ""), None, 0, event)

    def _expand(self, anchor: str) -> Any:
        if anchor not in self._anchors:
            raise RefusedError("an alias names no anchor before it; quote a value that starts with *")
        value, size = self._anchors[anchor]
        self._size += size
        self._aliased += size
        if self._size - self._handed_on > MAX_OBJECT_BYTES:
            raise RefusedError(f"with its aliases expanded, {TOO_LARGE}")
        if self._aliased > MAX_ALIAS_BYTES + 10 * (self._size - self._aliased):
            raise RefusedError(f"aliases expand to more than {MAX_ALIAS_BYTES >> 20} MiB, which is the limit")
        return value

    def _add(self, value: Any, anchor: str | None, size: int, event: yaml.Event) -> None:
        if self._size - self._handed_on > MAX_OBJECT_BYTES:
            raise RefusedError(TOO_LARGE)
        if not self._open:
            self._anchors.clear()
            return self._hand_on([] if value is None else [value])
        if anchor is not None:
            self._anchors[anchor] = (value, size)
        parent = self._open[-1]
        if type(parent.value) is list:
            parent.value.append(value)
            if parent.is_streamed or (len(self._open) <= 2 and self._size - self._handed_on > _LIST_BYTES):
                self._stream(parent)
        elif parent.key is None:
            parent.key = value if type(value) is str else _as_key(value)
            if parent.key in parent.value:
                self._note_repeated_key(parent, event)
        elif parent.key == "<<":
            _merge(parent.value, value)
            parent.key, parent.has_merged = None, True
        else:
            if parent.repeated_on and parent.value.get(parent.key, value) != value:
                self._warn(f"line {parent.repeated_on}: repeats a key of its mapping, and replaces the earlier value")
            parent.value[parent.key] = value
            parent.key, parent.repeated_on = None, 0
        return None

    def _note_repeated_key(self, parent: _Collection, event: yaml.Event) -> None:
        if parent.has_merged:
            return
        if parent.key == "kind" and len(self._open) == 1 and "metadata" in parent.value:
            raise RefusedError("a second `kind` in one document; put a line of --- between objects")
        parent.repeated_on = event.start_mark.line + 1 if event.start_mark else 0

    def _stream(self, items: _Collection) -> None:
        document = self._open[0]
        field, head = ("items", {}) if document is items else (document.key, document.value)
        if field in LIST_FIELDS and items.anchor is None:
            kind, version = (text if isinstance(text := head.get(key), str) else "" for key in ("kind", "apiVersion"))
            self._hand_on(items.value, field, kind, version)
            items.value, items.is_streamed = [], True

    def _hand_on(self, values: list[Any], field: str = "", kind: str = "", version: str = "") -> None:
        self.pieces += [Piece(msgspec.Raw(msgspec.json.encode(value)), field, kind, version) for value in values]
        self._handed_on = self._size


def _as_key(value: Any) -> str:
    if isinstance(value, dict | list):
        raise RefusedError("a key must be a plain value; if this is a template with {{ }}, render it first")
    return "null" if value is None else str(value).lower()


def _merge(mapping: dict[str, Any], merged: Any) -> None:
    for source in merged if isinstance(merged, list) else [merged]:
        if not isinstance(source, dict):
            raise RefusedError("<< takes a mapping or a list of mappings")
        for key, value in source.items():
            mapping.setdefault(key, value)
