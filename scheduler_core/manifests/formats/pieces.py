"""What the parsers hand on."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec

from scheduler_core.errors import InputError
from scheduler_core.manifests.limits import MAX_OBJECT_BYTES

Chunks = Iterator[bytes]
Warn = Callable[[str], None]

# kube-scheduler-simulator exports one mapping of these lists, whose items have no kind.
EXPORTED_KINDS = {
    "namespaces": "Namespace",
    "priorityClasses": "PriorityClass",
    "storageClasses": "StorageClass",
    "nodes": "Node",
    "pvs": "PersistentVolume",
    "pvcs": "PersistentVolumeClaim",
    "pods": "Pod",
}
LIST_FIELDS = frozenset(("items", *EXPORTED_KINDS))

TOO_LARGE = f"an object is larger than {MAX_OBJECT_BYTES >> 20} MiB, which is the limit"


class FormatError(InputError):
    """Whoever catches it knows the file, and puts its name in front."""


class Piece(NamedTuple):
    """A document as well-formed JSON, so that msgspec can decode the declared fields and skip the rest.

    The items of a large list come one by one, ahead of what is left of their document. They have the `field` of
    their list, and the `kind` and `version` of the document if those stood before the list.
    """

    raw: msgspec.Raw
    field: str = ""
    kind: str = ""
    version: str = ""
