"""What the Cycle screen shows, as JSON."""

from typing import Any

import msgspec
from django.http import HttpRequest
from ninja import Router

from kschedweb.api.clusters import cluster_named
from kschedweb.debugger.stories import past_story

router = Router(tags=["debugger"])


@router.get("/clusters/{name}/decisions/{decision_id}/story")
def get_story(request: HttpRequest, name: str, decision_id: int, step: str = "", node: str = "") -> dict[str, Any]:
    """The decision in words and numbers. `step` cuts it off, as `Filter/NodeAffinity`; `node` asks why not that one."""
    row, story = past_story(cluster_named(name), decision_id, step=step, node=node)
    return {"id": row.pk, "time": row.time, **msgspec.to_builtins(story)}
