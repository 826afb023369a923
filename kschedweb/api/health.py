"""The two open routes, for probes."""

from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse

from kschedweb.api.errors import error_response
from kschedweb.runtime.models import Worker


def healthz(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


def readyz(request: HttpRequest) -> HttpResponse:
    try:
        if Worker.objects.alive().exists():
            return JsonResponse({"status": "ok"})
    except DatabaseError:
        return error_response(503, "the database does not answer")
    return error_response(503, "no worker is running")
