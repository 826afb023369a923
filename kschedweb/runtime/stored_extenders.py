"""A stored configuration keeps its extenders, but never the permission to call them: each run must give that anew."""

from typing import Any

from kschedweb.runtime.models import Cluster
from kschedweb.runtime.wishes import Wishes
from scheduler_core.config import load_config, without_extenders
from scheduler_core.errors import InputError
from scheduler_core.extenders.permission import check_allowed


def config_for(cluster: Cluster, wishes: Wishes) -> dict[str, Any] | None:
    """The document that the cluster is to have; None leaves it as it is. Refuses one that a worker would refuse."""
    if wishes.config is not None or cluster.config is None:
        return wishes.config
    if cluster.stopped and not (wishes.name or wishes.bundle):
        return None
    stored = load_config(cluster.config)
    if wishes.without_extenders:
        return without_extenders(stored).document if any(each.verbs for each in stored.extenders) else None
    try:
        check_allowed(stored.extenders)
    except InputError as error:
        raise InputError(f"cluster {cluster.name}: {error}") from None
    return None
