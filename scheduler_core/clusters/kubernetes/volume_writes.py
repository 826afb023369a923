"""Asking the volume controller for a pod's volumes. It finishes the binding, and the claims then show that."""

from typing import Any

from scheduler_core.clusters.kubernetes.failures import ApiError
from scheduler_core.clusters.kubernetes.resources import object_path
from scheduler_core.clusters.kubernetes.writers import Send
from scheduler_core.effects import BindVolumes
from scheduler_core.objects.meta import KubeObject

BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"
SELECTED_NODE = "volume.kubernetes.io/selected-node"


def bind_volumes(effect: BindVolumes, send: Send) -> None:
    """As patches, since ksched keeps too little of an object to write it whole."""
    for volume in effect.volumes:
        if (claim := volume.spec.claim_ref) is None:
            continue
        live = _live(volume, send)
        if taken := live["spec"].get("claimRef"):
            owner = (taken.get("namespace"), taken.get("name"), taken.get("uid") or claim.uid)
            if owner != (claim.namespace, claim.name, claim.uid):
                raise ApiError(409, f"{volume.key} has been claimed by {owner[0]}/{owner[1]}")
        reference = {"namespace": claim.namespace, "name": claim.name, "uid": claim.uid}
        spec = {"claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **reference}}
        annotations = {} if taken else {BOUND_BY_CONTROLLER: "yes"}
        send("PATCH", object_path(volume), {"metadata": _unless_changed(live, annotations), "spec": spec})
    for wanted in effect.claims:
        live = _live(wanted, send)
        if (node := live["metadata"].get("annotations", {}).get(SELECTED_NODE, effect.node)) != effect.node:
            raise ApiError(409, f"{wanted.key} is being provisioned for the node {node}")
        send("PATCH", object_path(wanted), {"metadata": _unless_changed(live, {SELECTED_NODE: effect.node})})


def _live(obj: KubeObject, send: Send) -> dict[str, Any]:
    live: dict[str, Any] = send("GET", object_path(obj))
    if live["metadata"]["uid"] != obj.metadata.uid:
        raise ApiError(409, f"{obj.key} has been replaced")
    return live


def _unless_changed(live: dict[str, Any], annotations: dict[str, str]) -> dict[str, Any]:
    return {"resourceVersion": live["metadata"]["resourceVersion"], "annotations": annotations}
