"""NodeName: a pod that names a node fits only there."""

from scheduler_core.cache import NodeView, PodInfo
from scheduler_core.framework import CycleState, FilterPlugin, Rejection, Verdicts
from scheduler_core.plugins.node_rules import node_names
from scheduler_core.queue.events import Event, Hint, always

OTHER_NAME = Rejection("node(s) didn't match the requested node name", unresolvable=True)


class NodeName(FilterPlugin):
    def filter(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Verdicts:
        if name := pod.pod.spec.node_name:
            yield nodes.pick(~node_names(nodes.snapshot).among([name])), OTHER_NAME

    def hints(self) -> dict[str, Hint]:
        return {Event.NODE_ADD: always}
