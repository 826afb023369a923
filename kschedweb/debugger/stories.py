"""The story of a stored decision, for the page and the API alike."""

from kschedweb.debugger.scene import RecordedScene
from kschedweb.history import queries
from kschedweb.history.models import Decision
from kschedweb.runtime.models import Cluster
from scheduler_core.diagnosis.narration import Story, step_named, tell
from scheduler_core.errors import NotFoundError

# The longest name that a node can have.
MAX_NAME = 253


def past_story(cluster: Cluster, decision_id: int, *, step: str = "", node: str = "") -> tuple[Decision, Story]:
    if (found := queries.load_decision(cluster, decision_id)) is None:
        forgotten = f"; it keeps only its latest {cluster.history_cap:,}" if cluster.history_cap else ""
        raise NotFoundError(f"the cluster {cluster.name} has no decision {decision_id}{forgotten}")
    row, record = found
    at = step_named(record, step) if step else None
    return row, tell(record, RecordedScene(cluster, record, row.seq), at=at, node=node.strip()[:MAX_NAME])
