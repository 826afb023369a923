"""`/metrics`, under kube-scheduler's names. The worker counts, the database holds, and any web process serves."""
