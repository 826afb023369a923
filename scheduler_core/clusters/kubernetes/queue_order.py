"""Which pods the real scheduler must have taken first: of two that wait for their first attempt, the one that came
earlier, unless the other has the higher priority."""

from itertools import islice

from scheduler_core.clusters.kubernetes.reflector import Change
from scheduler_core.objects.meta import KubeObject, ObjectKey
from scheduler_core.objects.pod import Pod

# More than the bindings that a scheduler has under way; what lies beyond is a backlog of lower priority.
MOST_COMPARED = 256


class QueueOrder:
    def __init__(self) -> None:
        self._untried: dict[ObjectKey, Pod] = {}  # In the order of their arrival.

    def __bool__(self) -> bool:
        return bool(self._untried)

    def note(self, change: Change, old: KubeObject | None, *, decided: bool) -> None:
        new = change.object
        if decided or not isinstance(new, Pod) or new.spec.node_name or new.terminating:
            self.forget(change.key)
        # A list does not tell the order in which its pods came.
        elif (
            change.version and not new.spec.scheduling_gates and (not isinstance(old, Pod) or old.spec.scheduling_gates)
        ):
            self._untried[change.key] = new

    def forget(self, key: ObjectKey) -> None:
        self._untried.pop(key, None)

    def ahead_of(self, key: ObjectKey) -> ObjectKey | None:
        if (pod := self._untried.get(key)) is None:
            return None
        for other_key, other in islice(self._untried.items(), MOST_COMPARED):
            if other is pod:
                break
            same_queue = other.spec.scheduler_name == pod.spec.scheduler_name
            if same_queue and (other.spec.priority or 0) >= (pod.spec.priority or 0):
                return other_key
        return None
