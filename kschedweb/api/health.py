"""The two open routes, for probes."""

from contextlib import suppress
from datetime import timedelta

from django.db import Error as DatabaseError
from django.db.models import Q
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse, JsonResponse

from kschedweb.api.errors import error_response
from kschedweb.runtime.models import Cluster, Worker

# A new worker gets this long to read its real clusters: a pod that is bound before that cannot be explained.
FIRST_LISTS = timedelta(seconds=30)


def healthz(request: HttpRequest) -> HttpResponse:
    with suppress(DatabaseError):  # Restarting this process would not bring the database back.
        if Cluster.objects.filter(leads_until__lt=Now()).exists():
            return error_response(503, "a scheduler holds its Lease in a real cluster, and no longer renews it")
    return JsonResponse({"status": "ok"})


def readyz(request: HttpRequest) -> HttpResponse:
    try:
        if Worker.objects.alive().exists():
            if _is_still_listing():
                return error_response(503, "a real cluster is still being read")
            return JsonResponse({"status": "ok"})
    except DatabaseError:
        return error_response(503, "the database does not answer")
    return error_response(503, "no worker is running")


def _is_still_listing() -> bool:
    real = Cluster.objects.exclude(mode=Cluster.Mode.SANDBOX).filter(stopped=False, error="")
    unread = real.filter(Q(view__isnull=True) | Q(view__state="listing")).exists() or real.unheld().exists()
    return unread and not Worker.objects.alive().filter(started_at__lt=Now() - FIRST_LISTS).exists()
