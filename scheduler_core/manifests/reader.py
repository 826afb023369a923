"""Finds the objects in documents, and sorts them into those that scheduling reads and the rest."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from scheduler_core.errors import InputError
from scheduler_core.manifests.bundle import Bundle, merge_bundles
from scheduler_core.manifests.decoding import decode_manifest, name_in
from scheduler_core.manifests.documents import as_json, json_documents
from scheduler_core.manifests.identity import generated_name
from scheduler_core.manifests.pruning import pruned
from scheduler_core.manifests.validation import FieldError, Validator
from scheduler_core.objects.kinds import KINDS, AnyObject

_KINDS_IN_ANY_CASE = {name.lower(): name for name in KINDS}
_GROUPS = {name: kind.api_version.rpartition("/")[0] for name, kind in KINDS.items()}

# kube-scheduler-simulator exports one mapping of lists, whose items have no kind.
_EXPORTED = {
    "namespaces": "Namespace",
    "priorityClasses": "PriorityClass",
    "storageClasses": "StorageClass",
    "nodes": "Node",
    "pvs": "PersistentVolume",
    "pvcs": "PersistentVolumeClaim",
    "pods": "Pod",
}


class _Header(msgspec.Struct, rename="camel", gc=False):
    api_version: str | None = None
    kind: str | None = None
    metadata: msgspec.Raw = msgspec.Raw()
    items: msgspec.Raw = msgspec.Raw()


_HEADER = msgspec.json.Decoder(_Header | list[msgspec.Raw] | None)
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw] | None)
_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])


def read_bytes(data: bytes, name: str, *, among_other_files: bool = False) -> Bundle:
    """In a folder (`among_other_files`), a document that is no manifest, such as a chart's values, is passed over."""
    return _Reader(name, among_other_files).read(json_documents(data, name))


def read_objects(documents: Iterable[dict[str, Any]], name: str) -> Bundle:
    return _Reader(name, among_other_files=False).read(as_json(list(documents), name))


class _Reader:
    def __init__(self, name: str, among_other_files: bool) -> None:
        self._name = name
        self._among_other_files = among_other_files
        self._objects: list[AnyObject] = []
        self._ignored: Counter[str] = Counter()
        self._warnings: list[str] = []
        self._generated: Counter[str] = Counter()
        self._validator = Validator()

    def read(self, documents: list[msgspec.Raw]) -> Bundle:
        try:
            for number, document in enumerate(documents, start=1):
                self._take(document, f"document {number}")
        except RecursionError:
            raise InputError(f"{self._name}: nested too deeply") from None
        if not documents:
            self._warnings.append(f"{self._name} is empty")
        sources = [self._name] * len(self._objects)
        return merge_bundles([Bundle(self._objects, sources, self._ignored, self._warnings)])

    def _take(self, raw: msgspec.Raw, place: str, listed_kind: str = "", listed_version: str = "") -> None:
        try:
            header = _HEADER.decode(raw)
        except msgspec.DecodeError:
            return self._pass_over(place)
        if header is None:
            return None
        if isinstance(header, list):
            return self._take_items(raw, place, "", "")
        kind, version = header.kind or listed_kind, header.api_version or listed_version
        if header.items and (not kind or kind.endswith("List")):
            item_kind = kind.removesuffix("List")
            return self._take_items(header.items, place, item_kind, version if item_kind else "")
        if kind:
            return self._take_object(raw, place, kind, version)
        if header.metadata:
            raise InputError(f"{self._name}: {place}: kind: required")
        fields = _FIELDS.decode(raw)
        if {"pods", "nodes", "pvs"} <= fields.keys():
            for field, exported in _EXPORTED.items():
                self._take_items(fields.get(field, msgspec.Raw(b"null")), field, exported, "")
            return None
        return self._pass_over(place) if fields else None

    def _take_items(self, raw: msgspec.Raw, place: str, kind: str, version: str) -> None:
        try:
            items = _ITEMS.decode(raw) or []
        except msgspec.DecodeError:
            raise InputError(f"{self._name}: {place}: items: must be a list") from None
        for number, item in enumerate(items, start=1):
            self._take(item, f"{place}, item {number}", kind, version)

    def _pass_over(self, place: str) -> None:
        if not self._among_other_files:
            raise InputError(f"{self._name}: {place}: not a Kubernetes object, which has apiVersion, kind and metadata")
        self._warnings.append(f"{self._name}: passed over what is not a Kubernetes object")

    def _take_object(self, raw: msgspec.Raw, place: str, kind: str, version: str) -> None:
        try:
            if not self._is_kept(kind, version):
                return
            obj = self._named(pruned(decode_manifest(raw, kind, version)))
            self._validator.check(obj)
        except FieldError as error:
            name = name_in(raw, kind)
            raise InputError(f"{self._name}: {f'{kind} {name}' if name else f'{kind} in {place}'}: {error}") from None
        self._objects.append(obj)

    def _is_kept(self, kind: str, version: str) -> bool:
        group = version.rpartition("/")[0]
        if kind in KINDS and (not version or group in (_GROUPS[kind], "extensions")):
            return True
        meant = _KINDS_IN_ANY_CASE.get(kind.lower())
        # The group of a custom resource has a dot. Without one, this is a slip, and ignoring it would lose pods.
        if meant and (group == _GROUPS[meant] or "." not in group):
            if meant != kind:
                raise FieldError("kind", f"must be spelt {meant}")
            raise FieldError("apiVersion", f"must be {KINDS[kind].api_version}")
        self._ignored[(f"{kind}.{group}" if meant else kind)[:100]] += 1
        return False

    def _named(self, obj: AnyObject) -> AnyObject:
        meta = obj.metadata
        name, namespace = meta.name, (meta.namespace or "default") if obj.namespaced else ""
        if not name and meta.generate_name:
            # From the content, not from chance, so that reading the file again gives the same objects.
            seed = f"{self._name}/{msgspec.json.encode(obj, order='deterministic').decode()}"
            self._generated[seed] += 1
            name = generated_name(meta.generate_name, f"{seed}/{self._generated[seed]}")
            while name in self._generated:
                name = generated_name(meta.generate_name, name)
            self._generated[name] = 1
        if (name, namespace) == (meta.name, meta.namespace):
            return obj
        return replace(obj, metadata=replace(meta, name=name, namespace=namespace))
