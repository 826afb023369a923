"""Remembers each object as `ksched up` was last given it, so that only what is new or edited is applied.

Applying the rest again would undo what has happened since: a preempted or deleted pod would come back.
"""

from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from kschedweb.runtime.models import Cluster, GivenInput
from scheduler_core.manifests import Bundle
from scheduler_core.objects.kinds import encode_object


def take_news(cluster: Cluster, bundle: Bundle) -> Bundle:
    """Notes them as given, so call it in the transaction that applies them."""
    stored = GivenInput.objects.filter(cluster=cluster).values_list("digests", flat=True).first()
    digests = msgspec.msgpack.decode(stored, type=dict[bytes, bytes]) if stored else {}
    news = replace(bundle, objects=[], sources=[])
    for obj, source in zip(bundle.objects, bundle.sources, strict=True):
        key, digest = _digest(str(obj.key).encode()), _digest(encode_object(obj))
        if digests.get(key) != digest:
            digests[key] = digest
            news.objects.append(obj)
            news.sources.append(source)
    if news.objects:
        GivenInput(cluster=cluster, digests=msgspec.msgpack.encode(digests)).save()
    return news


def forget(cluster: Cluster) -> None:
    GivenInput.objects.filter(cluster=cluster).delete()


def _digest(content: bytes) -> bytes:
    return blake2b(content, digest_size=10).digest()
