"""Stores each distinct list of node names once."""

import hashlib

import msgspec
import zstandard

from kschedweb.history.models import NodeList

Names = tuple[str, ...]


def store(cluster_id: int, names: Names) -> int:
    encoded = msgspec.json.encode(names)
    digest = hashlib.sha256(encoded).hexdigest()
    defaults = {"names": zstandard.compress(encoded)}
    return NodeList.objects.get_or_create(cluster_id=cluster_id, digest=digest, defaults=defaults)[0].pk


def names_of(node_list: NodeList) -> Names:
    return msgspec.json.decode(zstandard.decompress(bytes(node_list.names)), type=Names)
