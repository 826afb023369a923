"""Builders for the tests of Policies."""

import json

from tests.support.builders import World, manifest, node, pod

WEB = {"app": "web"}
SERVICE = manifest("v1", "Service", "web", spec={"selector": WEB})


def under_policy(*manifests, predicates=(), priorities=(), **options):
    """A predicate or a priority is a name, or a whole entry."""
    policy = {
        "apiVersion": "v1",
        "kind": "Policy",
        "predicates": [{"name": each} if isinstance(each, str) else each for each in predicates],
        "priorities": [{"name": each, "weight": 1} if isinstance(each, str) else each for each in priorities],
    }
    return World(*manifests, config=policy | options)


def custom_predicate(**argument):
    return {"name": "Custom", "argument": argument}


def custom_priority(**argument):
    return {"name": "Custom", "weight": 1, "argument": argument}


def reporting(name, **conditions):
    built = node(name)
    built["status"]["conditions"] = [{"type": kind, "status": status} for kind, status in conditions.items()]
    return built


def avoiding(name, kind="ReplicaSet", uid="web-uid"):
    built = node(name)
    avoided = {"preferAvoidPods": [{"podSignature": {"podController": {"kind": kind, "uid": uid}}}]}
    built["metadata"]["annotations"] = {"scheduler.alpha.kubernetes.io/preferAvoidPods": json.dumps(avoided)}
    return built


def owned(name, kind="ReplicaSet"):
    built = pod(name)
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": "web", "uid": "web-uid", "controller": True}
    built["metadata"]["ownerReferences"] = [owner]
    return built


def claim(name, **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, **spec}
    return manifest("v1", "PersistentVolumeClaim", name, spec=spec)


def bound(name, labels=None, **spec):
    """A claim and its volume, both under the name."""
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, **spec}
    spec["claimRef"] = {"namespace": "default", "name": name}
    held = claim(name, volumeName=name, storageClassName="") | {"status": {"phase": "Bound"}}
    held["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return [held, manifest("v1", "PersistentVolume", name, labels=labels, spec=spec, status={"phase": "Bound"})]


def using(*sources):
    """A pod's volumes. A string names a claim."""
    sources = [{"persistentVolumeClaim": {"claimName": each}} if isinstance(each, str) else each for each in sources]
    return [{"name": f"v{number}", **source} for number, source in enumerate(sources)]


def ebs(name):
    return {"awsElasticBlockStore": {"volumeID": name}}
