"""Gives workloads the pods that they lack, and takes away those that they no longer want.

A real controller gets there step by step. For a workload that is new to the cluster, these go straight to the state in
which it would come to rest. For one that already runs in a sandbox they are `gradual`: they take only the steps that
are safe now, mark the workload as in progress, and are called again when its pods change.

A workload that came with a uid is from a dump, and may have been caught in the middle of something. Unless it was
edited, its pods must stay as they were found, and so each controller is told whether its workload is `dumped`.
"""

from scheduler_core.manifests.controllers.manager import run_controllers

__all__ = ["run_controllers"]
