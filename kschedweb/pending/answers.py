"""Asks the jobs worker, waits for it, and keeps back what the asker may not see."""

from typing import Any

from kschedweb.jobs import client
from kschedweb.jobs.mirror import latest_revision
from kschedweb.runtime.commands import CommandCrashedError, NoWorkerError
from kschedweb.runtime.models import Cluster
from kschedweb.sight import WITHHELD
from scheduler_core.errors import InputError, NotFoundError

# The first question about a large cluster waits while the worker reads it.
PATIENCE_SECONDS = 45.0

Answer = dict[str, Any]


def groups(cluster: Cluster) -> Answer:
    sight = cluster.sight
    namespaces = None if sight.namespaces is None else sorted(sight.namespaces)
    found = _ask(cluster, "pending", revision=latest_revision(cluster), namespaces=namespaces)
    return found | {"groups": [group | {"reason": sight.message(group["reason"])} for group in found["groups"]]}


def diagnosis(cluster: Cluster, pod: str, revision: int | None = None) -> Answer:
    sight = cluster.sight
    if not sight.sees(pod):
        raise NotFoundError(f"no pod {pod} is waiting for a node")
    if sight.foreign_words:
        raise InputError(WITHHELD)
    found = _ask(cluster, "diagnosis", revision=latest_revision(cluster) if revision is None else revision, pod=pod)
    fixes = [
        # A command holds words like deployment/web, which are no pod's name.
        sight.json(fix) | {"changes": fix["changes"], "objects": fix["objects"]}
        for fix in found["fixes"]
        if all(sight.sees(each["metadata"].get("namespace") or pod) for each in fix["objects"])
    ]
    return sight.json(found) | {"fixes": fixes}


def past_fixes(cluster: Cluster, pod: str, revision: int) -> Answer:
    """A decision is worth reading also when its fixes cannot be had."""
    try:
        return {"fixes": diagnosis(cluster, pod, revision)["fixes"]}
    except (InputError, NoWorkerError, CommandCrashedError) as error:
        return {"fixes": [], "fixesError": str(error)}


def _ask(cluster: Cluster, kind: str, **arguments: Any) -> Answer:
    return dict(client.result(client.wait(client.start(cluster, kind, arguments, shared=True), PATIENCE_SECONDS)))
