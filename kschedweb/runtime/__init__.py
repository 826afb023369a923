"""Runs clusters: Celery tasks, leases, commands, and the launcher behind `ksched up`."""
