"""What every page about a cluster starts and ends with."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from kschedweb.access.rights import Level, rights_of
from kschedweb.api.clusters import cluster_seen_by
from kschedweb.runtime.models import Cluster
from kschedweb.runtime.view import view_of
from scheduler_core.errors import NotFoundError


def cluster_for(request: HttpRequest, name: str) -> Cluster:
    """The one way for a page to get its cluster."""
    try:
        cluster = cluster_seen_by(request, name)
    except NotFoundError as error:
        raise Http404(str(error)) from None
    request.seen_cluster = cluster  # type: ignore[attr-defined]  # For the way back from a page that is not found.
    return cluster


def visible_clusters(request: HttpRequest) -> list[Cluster]:
    return list(rights_of(request.user).clusters().defer("config", "progress"))


def render_page(request: HttpRequest, cluster: Cluster, template: str, **context: Any) -> HttpResponse:
    may_operate = rights_of(request.user).on(cluster.name) >= Level.OPERATOR
    rights = {"may_operate": may_operate, "may_edit": may_operate and cluster.mode == Cluster.Mode.SANDBOX}
    return render(request, template, {"cluster": cluster, "view": view_of(cluster), **rights, **context})
