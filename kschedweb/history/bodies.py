"""The stored form of an object: a version byte, then its manifest as JSON, compressed against a typical pod.

A manifest is too short to compress well by itself. This way a pod takes a fifth of its JSON.
"""

import threading

import zstandard

from scheduler_core.errors import InputError
from scheduler_core.objects.kinds import decode_object, encode_object
from scheduler_core.objects.meta import KubeObject

_VERSION = b"\x01"
# Part of the format: a change to one byte of it needs a new version.
_TYPICAL = (
    b'{"kind":"Node","metadata":{"name":"","labels":{"beta.kubernetes.io/arch":"amd64","kubernetes.io/os":"linux",'
    b'"kubernetes.io/hostname":"","topology.kubernetes.io/zone":""}},"status":{"capacity":{"cpu":"","memory":"Gi",'
    b'"pods":"110"},"allocatable":{"cpu":"","ephemeral-storage":"","memory":"Gi","pods":"110"}}}'
    b'"affinity":{"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[{"topologyKey":"",'
    b'"labelSelector":{"matchLabels":{"app.kubernetes.io/name":""},"matchExpressions":[{"key":"","operator":"In",'
    b'"values":[""]}]}}]}},"nodeSelector":{},"volumes":[{"name":"","persistentVolumeClaim":{"claimName":""}}],'
    b'"status":"False","reason":"Unschedulable","message":"0/ nodes are available: Insufficient cpu. preemption: '
    b'No preemption victims found for incoming pod."},{"type":"Ready","status":"True"}],"containerStatuses":[{"name":'
    b'{"kind":"Pod","metadata":{"name":"","namespace":"default","uid":"","labels":{"app":"","pod-template-hash":""},'
    b'"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"","uid":"","controller":true}],'
    b'"creationTimestamp":"20Z"},"spec":{"containers":[{"name":"","image":"","resources":{"requests":{"cpu":"100m",'
    b'"memory":"Mi"},"limits":{"cpu":"","memory":"Mi"}},"ports":[{"containerPort":8080}]}],"nodeName":"",'
    b'"tolerations":[{"key":"node.kubernetes.io/not-ready","operator":"Exists","effect":"NoExecute",'
    b'"tolerationSeconds":300},{"key":"node.kubernetes.io/unreachable","operator":"Exists","effect":"NoExecute",'
    b'"tolerationSeconds":300}],"priority":0,"preemptionPolicy":"PreemptLowerPriority",'
    b'"terminationGracePeriodSeconds":30},"status":{"phase":"Running","conditions":[{"type":"PodScheduled",'
    b'"status":"True"}],"startTime":"20Z"}}'
)


class _Codec(threading.local):
    """A zstd context is costly to make, and not safe to share between threads."""

    def __init__(self) -> None:
        typical = zstandard.ZstdCompressionDict(_TYPICAL, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
        self.compressor = zstandard.ZstdCompressor(level=1, dict_data=typical)
        self.decompressor = zstandard.ZstdDecompressor(dict_data=typical)


_CODEC = _Codec()


def pack(obj: KubeObject) -> bytes:
    return _VERSION + _CODEC.compressor.compress(encode_object(obj))


def unpack(body: bytes | memoryview) -> KubeObject:
    if bytes(body[:1]) != _VERSION:
        raise InputError("this object is in a format that a later ksched must have written")
    return decode_object(_CODEC.decompressor.decompress(body[1:]))
