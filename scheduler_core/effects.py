"""What the scheduler asks of its cluster. The engine only returns these; a cluster carries them out."""

from typing import NamedTuple

from scheduler_core.objects.pod import Pod


class Bind(NamedTuple):
    """The cluster answers through `Scheduler.binding_done`."""

    pod: Pod
    node: str
    by_extender: bool = False  # An extender has made the binding, so a real cluster has only to answer.


class Preempt(NamedTuple):
    victim: Pod
    preemptor: Pod


class ReportFailure(NamedTuple):
    """Sets PodScheduled=False, and `nominatedNodeName` to the node given or to none."""

    pod: Pod
    reason: str
    message: str
    nominated_node: str


class ClearNomination(NamedTuple):
    pod: Pod


Effect = Bind | Preempt | ReportFailure | ClearNomination
