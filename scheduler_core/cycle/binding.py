"""The stages from Reserve to Bind, for a pod that has been given a node."""

from scheduler_core.cycle.attempt import Attempt
from scheduler_core.errors import PluginError
from scheduler_core.framework import SKIP, Handle, Rejection, Wait
from scheduler_core.framework.gangs import at_permit
from scheduler_core.framework.runtime import Profiles
from scheduler_core.queue import ClusterEvent, Event, Lane, QueuedPod, SchedulingQueue
from scheduler_core.records import Outcome, Reason, Stage

MAX_PERMIT_SECONDS = 15 * 60
# The name under which a pod waits for the cluster to answer its binding.
CLUSTER = "cluster"
# Python 3.11 is slow to look a member up.
_PERMIT, _PRE_BIND, _BIND, _BINDING, _ASSUMED = Stage.PERMIT, Stage.PRE_BIND, Stage.BIND, Lane.BINDING, Event.ASSUMED


class Binding:
    """A stage's method returns the next stage, or None. If it leaves the pod waiting, `end_wait` runs after that."""

    def __init__(self, profiles: Profiles, handle: Handle, queue: SchedulingQueue) -> None:
        self._profiles = profiles
        self._cache, self._waiting = handle.cache, handle.waiting
        self._queue = queue

    def reserve(self, attempt: Attempt) -> Stage | None:
        pod = attempt.pod
        node = attempt.node = attempt.decision.selected or ""
        self._cache.assume(pod, node)
        self._queue.nominator.clear(pod.key)
        attempt.is_assumed = True
        for plugin in attempt.steps.reserve:
            if rejection := plugin.reserve(attempt.state, pod, node):
                _reject(attempt, plugin.name, rejection.reason)
                return None
        return _PERMIT

    def permit(self, attempt: Attempt) -> Stage | None:
        assert attempt.entry is not None
        self._queue.lanes.move(attempt.entry, _BINDING, _ASSUMED, attempt.node)
        waits = {}
        for plugin in attempt.steps.permit:
            if (result := plugin.permit(attempt.state, attempt.pod, attempt.node)) is None:
                continue
            if isinstance(result, Rejection):
                _reject(attempt, plugin.name, result.reason)
                return None
            if isinstance(result, Wait):
                waits[plugin.name] = min(result.seconds, MAX_PERMIT_SECONDS)
        if not waits:
            return _PRE_BIND
        waiting = self._waiting.hold(attempt.pod, attempt.node, waits)
        waiting.at_permit = True
        attempt.wait(waiting, then=_PRE_BIND)
        return None

    def pre_bind(self, attempt: Attempt) -> Stage | None:
        assert attempt.entry is not None
        self._queue.done(attempt.entry)
        plugins = attempt.steps.pre_bind
        while attempt.pre_bound < len(plugins):
            plugin = plugins[attempt.pre_bound]
            attempt.pre_bound += 1
            if (result := plugin.pre_bind(attempt.state, attempt.pod, attempt.node)) is None:
                continue
            if isinstance(result, Rejection):
                _reject(attempt, plugin.name, result.reason)
                return None
            if isinstance(result, Wait):
                waiting = self._waiting.hold(attempt.pod, attempt.node, {plugin.name: result.seconds})
                waiting.overdue, attempt.waits_for = result.overdue, plugin.name
                attempt.wait(waiting, then=_PRE_BIND)
                return None
        return _BIND

    def bind(self, attempt: Attempt) -> Stage | None:
        for plugin in attempt.framework.bind:
            if plugin.bind(attempt.state, attempt.pod, attempt.node) is not SKIP:
                attempt.waits_for = plugin.name
                attempt.wait(self._waiting.hold_until_answered(attempt.pod, attempt.node, CLUSTER), then=None)
                return None
        raise PluginError("every Bind plugin skipped the pod")

    def end_wait(self, attempt: Attempt) -> None:
        waiting, attempt.waiting = attempt.waiting, None
        assert waiting is not None
        if waiting.rejection is None:
            if attempt.upcoming is not None and attempt.entry is not None and attempt.entry.lane is not _BINDING:
                raise PluginError("the pod was deleted, or bound by somebody else, while it waited")
        elif waiting.at_permit:
            _reject(attempt, waiting.rejected_by, waiting.rejection)
        else:
            raise PluginError(f'running {attempt.stage} plugin "{attempt.waits_for}": {waiting.rejection}')

    def finish(self, attempt: Attempt, entry: QueuedPod) -> None:
        # A pod that has left the queue is no longer ours: the cache may hold a new pod of its name.
        if self._queue.get(attempt.pod.key) is entry:
            self._cache.finish_binding(attempt.pod.key)
        for plugin in attempt.framework.post_bind:
            with attempt.despite_faults():
                plugin.post_bind(attempt.state, attempt.pod, attempt.node)

    def undo(self, attempt: Attempt, entry: QueuedPod) -> None:
        pod, node = attempt.pod, attempt.node
        is_ours = self._queue.get(pod.key) is entry
        for plugin in reversed(attempt.framework.reserve):
            with attempt.despite_faults():
                plugin.unreserve(attempt.state, pod, node)
        if is_ours and self._cache.forget(pod.key):
            # A gang gives its room back all at once. To tell each member of each other would take quadratic time.
            is_alone = self._profiles.gang_of(pod.pod) is None
            event = ClusterEvent(Event.ASSIGNED_POD_DELETE, old=pod, node=node)
            self._queue.on_event(event, sparing=entry, in_flight=is_alone)


def _reject(attempt: Attempt, plugin: str, reason: Reason | str) -> None:
    attempt.fail(Outcome.UNSCHEDULABLE, [at_permit(Reason.given(reason))], (plugin,))
