"""The Celery task that runs a cluster, and the worker's start and end."""

from typing import Any

from celery import signals

from kschedweb.celery import app
from kschedweb.runtime.presence import Presence


@app.task(name="ksched.run_cluster")
def run_cluster(cluster_id: int) -> None:
    presence.run_cluster(cluster_id)


def _dispatch(cluster_id: int) -> None:
    run_cluster.delay(cluster_id)


presence = Presence(_dispatch)


@signals.worker_ready.connect
def _on_ready(sender: Any, **_: object) -> None:
    presence.start(sender.hostname)


@signals.worker_shutting_down.connect
def _on_shutting_down(**_: object) -> None:
    # Celery waits for running tasks, and ours end only when told to.
    presence.stop()


@signals.worker_shutdown.connect
def _on_shutdown(**_: object) -> None:
    presence.leave()
