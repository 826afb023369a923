"""`/configz`: the configuration in force, in the form in which kube-scheduler serves its own."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe

from kschedweb.api.errors import error_response
from kschedweb.runtime.models import Cluster
from scheduler_core.config import as_v1, load_config


@require_safe
def configz(request: HttpRequest) -> HttpResponse:
    name = request.GET.get("cluster")
    clusters = list(Cluster.objects.all() if name is None else Cluster.objects.filter(name=name))
    if not clusters:
        return error_response(404, "there is no cluster" + ("" if name is None else f" named {name!r}"))
    if len(clusters) > 1:
        return error_response(400, f"add ?cluster=NAME, one of {', '.join(each.name for each in clusters)}")
    [cluster] = clusters
    # A newer version waits until the worker has taken it up.
    in_effect = cluster.config_versions.filter(number=cluster.config_in_effect).first()
    return JsonResponse({"componentconfig": as_v1(load_config(in_effect.document if in_effect else cluster.config))})
