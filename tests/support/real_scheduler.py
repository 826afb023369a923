"""What kube-scheduler did, read from its log and from the pods."""

import re
from dataclasses import dataclass, field

# Slips of 1.34 that ksched does not repeat.
_STRAY = re.compile(r" no new claims to deallocate,|(?<=\.) not found$")
_START, _BOUND = "Attempting to schedule pod", "Successfully bound pod to node"
_TOTAL, _NO_FIT = "Calculated node's final score for pod", "Unable to schedule pod; no fit; waiting"
_ERROR = "Error scheduling pod; retrying"


@dataclass
class RealAttempt:
    pod: str
    node: str | None = None
    message: str = ""
    evaluated: int = 0
    totals: dict = field(default_factory=dict)

    @property
    def ended(self):
        return bool(self.node or self.message)


def attempts_of(scheduler):
    """In order. The totals need `-v=10`."""
    attempts, latest = [], {}
    for line in scheduler.log(_START, _BOUND, _TOTAL, _NO_FIT, _ERROR):
        pod = "{namespace}/{name}".format(**line["pod"])
        if line["msg"] == _START:
            latest[pod] = RealAttempt(pod)
            attempts.append(latest[pod])
        elif line["msg"] == _BOUND:
            latest[pod].node, latest[pod].evaluated = line["node"], line["evaluatedNodes"]
        elif line["msg"] == _TOTAL:
            latest[pod].totals[line["node"]] = line["score"]
        else:
            latest[pod].message = _STRAY.sub("", line["err"])
    return attempts


def standing(pod):
    """A pod manifest's node, nominated node, and the message of its last failure."""
    status = pod.get("status", {})
    messages = [each.get("message", "") for each in status.get("conditions", ()) if each["type"] == "PodScheduled"]
    node = pod["spec"].get("nodeName", "")
    return node, "" if node else status.get("nominatedNodeName", ""), _STRAY.sub("", "".join(messages))
