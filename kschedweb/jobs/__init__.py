"""Work that is too slow for a request, and must not share a process with a cluster's scheduling loop.

An app declares its jobs in a module named `jobs`, with `kinds.job`. A page starts one with `client.start`. The
worker runs it, and lends it the cluster through `mirrors.borrow`.
"""
