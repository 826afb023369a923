"""The front door, and the Live screen."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from kschedweb.dashboard.causes import CAUSES
from kschedweb.dashboard.pages import cluster_for, render_page, visible_clusters
from kschedweb.runtime.choices import Speed
from scheduler_core.scenarios.player import START


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    clusters = visible_clusters(request)
    if len(clusters) == 1:
        return redirect(clusters[0])
    return render(request, "dashboard/home.html", {"clusters": clusters})


@require_safe
def live(request: HttpRequest, name: str) -> HttpResponse:
    cluster = cluster_for(request, name)
    script = cluster.script if cluster.sight.whole else None
    lines = [(START + event.at, event.say) for event in script.events if event.say] if script else []
    context = {"causes": CAUSES, "speeds": list(Speed), "scenario": script, "narration": sorted(lines)}
    return render_page(request, cluster, "dashboard/live.html", **context)
