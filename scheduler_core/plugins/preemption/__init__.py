"""DefaultPreemption: where a pod fits nowhere, finds the node on which removing lesser pods costs least."""

from scheduler_core.plugins.preemption.plugin import DefaultPreemption

__all__ = ["DefaultPreemption"]
