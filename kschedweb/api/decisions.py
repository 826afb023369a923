"""Reading decisions."""

from datetime import datetime
from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from kschedweb.api.clusters import cluster_seen_by
from kschedweb.history import queries
from kschedweb.history.models import Decision
from scheduler_core.errors import NotFoundError
from scheduler_core.records import Outcome, decision_json

router = Router(tags=["decisions"])


class Search(Schema):
    pod: str = Field("", description="namespace/name")
    node: str = ""
    outcome: str = Field("", pattern=f"^({'|'.join(Outcome)})?$")
    limit: int = Field(100, ge=1, le=1000)
    before: int | None = Field(None, description="Only decisions with a smaller id; `next` sets it.")


class Summary(Schema):
    id: int
    time: datetime
    pod: str
    outcome: str
    node: str | None
    nominated_node: Annotated[str | None, Field(serialization_alias="nominatedNode")]
    message: str
    attempt: int

    @staticmethod
    def resolve_node(row: Decision) -> str | None:
        return row.node or None

    @staticmethod
    def resolve_nominated_node(row: Decision) -> str | None:
        return row.nominated_node or None


class Page(Schema):
    items: list[Summary]
    next: str | None


@router.get("/clusters/{name}/decisions", response=Page, by_alias=True)
def list_decisions(request: HttpRequest, name: str, search: Query[Search]) -> dict[str, Any]:
    """Newest first."""
    cluster = cluster_seen_by(request, name)
    # One row more than asked tells whether there is a next page.
    rows = queries.decisions(cluster, **search.model_dump(exclude={"limit"}), limit=search.limit + 1)
    if len(rows) <= search.limit:
        return {"items": rows, "next": None}
    query = request.GET.copy()
    query["before"] = str(rows[-2].pk)
    return {"items": rows[:-1], "next": request.build_absolute_uri(f"?{query.urlencode()}")}


@router.get("/clusters/{name}/decisions/{decision_id}")
def get_decision(request: HttpRequest, name: str, decision_id: int) -> dict[str, Any]:
    found = queries.load_decision(cluster_seen_by(request, name), decision_id)
    if found is None:
        raise NotFoundError(f"the cluster {name} has no decision {decision_id}")
    return decision_json(found.record) | {"id": found.row.pk, "time": found.row.time}
