"""The Celery app for jobs: `celery -A kschedweb.jobs.celery worker`. It shares the clusters' broker."""

from celery import Celery

from kschedweb.celery import app as clusters_app

TASK = "ksched.run_job"
# They share one core. More than one, so that a long job does not hold up the answer to a click.
JOBS_PER_WORKER = 8

app = Celery("ksched-jobs", set_as_current=False)
app.conf.update(clusters_app.conf.changes or {})
app.conf.update(include=["kschedweb.jobs.tasks"], task_default_queue="jobs", worker_concurrency=JOBS_PER_WORKER)
if options := app.conf.broker_transport_options:
    # Somebody is waiting for a job, which is seldom so for a cluster's dispatch.
    app.conf.broker_transport_options = options | {"polling_interval": 0.1}
