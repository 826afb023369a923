"""Clusters, commands and workers in Django's admin."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from kschedweb.runtime import lease
from kschedweb.runtime.commands import submit
from kschedweb.runtime.models import Cluster, Command, Worker
from kschedweb.runtime.read_only import ReadOnlyAdmin
from scheduler_core.errors import KschedError


@admin.register(Cluster)
class ClusterAdmin(admin.ModelAdmin[Cluster]):
    list_display = ("name", "live_page", "mode", "state", "speed", "waiting", "holder")
    actions = ("pause", "resume")
    fieldsets = (
        (None, {"fields": ("name", "live_page", "mode", "is_demo", "state", "speed", "waiting", "created_at")}),
        ("Settings", {"fields": ("assumed_pod_ttl", "history_cap", "seed", "config")}),
        ("Worker", {"fields": ("holder", "fence", "seq", "error")}),
    )
    readonly_fields = (
        *("name", "live_page", "mode", "is_demo", "state", "speed", "waiting", "created_at"),
        *("seed", "config", "holder", "fence", "seq", "error"),
    )

    def get_fieldsets(self, request: HttpRequest, obj: Cluster | None = None) -> Any:
        return (
            self.fieldsets
            if obj
            else [(None, {"fields": ("name", "speed", "assumed_pod_ttl", "history_cap", "keep_days")})]
        )

    def get_readonly_fields(self, request: HttpRequest, obj: Cluster | None = None) -> Any:
        return self.readonly_fields if obj else ()

    @admin.display(description="Live")
    def live_page(self, cluster: Cluster) -> str:
        return format_html('<a href="{}">Watch {}</a>', cluster.get_absolute_url(), cluster.name)

    def state(self, cluster: Cluster) -> str:
        if not Cluster.objects.held().filter(pk=cluster.pk).exists():
            return "waiting for a worker"
        if cluster.error:
            return "restarting after an error"
        return "paused" if cluster.paused else "running"

    @admin.display(description="Waiting pods")
    def waiting(self, cluster: Cluster) -> str:
        return ", ".join(f"{count} {queue}" for queue, count in cluster.queues.items() if count) or "none"

    @admin.action(description="Pause selected clusters", permissions=["change"])
    def pause(self, request: HttpRequest, clusters: QuerySet[Cluster]) -> None:
        self._command(request, clusters, Command.Action.PAUSE, "Paused")

    @admin.action(description="Resume selected clusters", permissions=["change"])
    def resume(self, request: HttpRequest, clusters: QuerySet[Cluster]) -> None:
        self._command(request, clusters, Command.Action.RESUME, "Resumed")

    def _command(self, request: HttpRequest, clusters: QuerySet[Cluster], action: Command.Action, done: str) -> None:
        for cluster in clusters:
            try:
                submit(cluster, action, author=request.user.get_username())
            except KschedError as error:
                self.message_user(request, f"Could not {action} {cluster}: {error}.", messages.ERROR)
            else:
                self.message_user(request, f"{done} {cluster}.", messages.SUCCESS)

    def save_model(self, request: HttpRequest, obj: Cluster, form: Any, change: bool) -> None:
        if not change:
            obj.save()
        elif form.changed_data:
            # Only these: the rest of the row has moved on since it was read.
            obj.save(update_fields=form.changed_data)
            lease.revoke(obj.pk)

    def has_delete_permission(self, request: HttpRequest, obj: Cluster | None = None) -> bool:
        return False


@admin.register(Command)
class CommandAdmin(ReadOnlyAdmin):
    list_display = ("id", "created_at", "cluster", "author", "action", "state", "outcome")
    list_filter = ("cluster", "action", "state")

    def outcome(self, command: Command) -> str:
        return command.error or str(command.result.get("summary", ""))


@admin.register(Worker)
class WorkerAdmin(ReadOnlyAdmin):
    list_display = ("name", "alive", "started_at", "holds")
    ordering = ("-started_at",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Worker]:
        return Worker.objects.prefetch_related("clusters")

    @admin.display(boolean=True)
    def alive(self, worker: Worker) -> bool:
        return Worker.objects.alive().filter(pk=worker.pk).exists()

    def holds(self, worker: Worker) -> str:
        return ", ".join(cluster.name for cluster in worker.clusters.all())
