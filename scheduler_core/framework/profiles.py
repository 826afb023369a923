"""All profiles. They share one queue, which asks here what each pod's plugins say."""

from scheduler_core.cache import PodInfo
from scheduler_core.config import Config
from scheduler_core.errors import InputError
from scheduler_core.framework.handle import Handle
from scheduler_core.framework.runtime import Framework, Registry
from scheduler_core.queue import ClusterEvent, Event, QueuedPod


class Profiles:
    def __init__(self, config: Config, registry: Registry, handle: Handle) -> None:
        self.by_name = {profile.scheduler_name: Framework(profile, registry, handle) for profile in config.profiles}
        sorters = {framework.queue_sort[0].name: framework.queue_sort[0] for framework in self.by_name.values()}
        if len(sorters) > 1:
            raise InputError(f"all profiles share one queue, but they sort it by {' and '.join(sorters)}")
        self.sort_key = sorters.popitem()[1].sort_key
        self._listening: dict[tuple[tuple[str, ...], str], bool] = {}

    def of(self, pod: PodInfo) -> Framework | None:
        return self.by_name.get(pod.pod.spec.scheduler_name)

    def gate(self, pod: PodInfo) -> tuple[str, str] | None:
        """The plugin that keeps the pod out of the queue, and why."""
        framework = self.of(pod)
        for plugin in framework.pre_enqueue if framework else ():
            try:
                if rejection := plugin.pre_enqueue(pod):
                    return plugin.name, rejection.reason
            except Exception as error:
                return plugin.name, f"{plugin.name} failed: {error!r}"
        return None

    def listens(self, rejectors: tuple[str, ...], label: str) -> bool:
        """Whether any pod with these rejectors might be helped by an event of this kind."""
        if (known := self._listening.get((rejectors, label))) is None:
            tables = (framework.hints.get(name, {}) for framework in self.by_name.values() for name in rejectors)
            known = self._listening[rejectors, label] = any(hints is None or label in hints for hints in tables)
        return known

    def may_help(self, entry: QueuedPod, event: ClusterEvent) -> bool:
        if event.label == Event.POD_UPDATE:
            return True
        if (framework := self.of(entry.pod)) is None:
            return False
        for name in entry.rejectors:
            hints = framework.hints.get(name, {})
            try:
                if hints is None or (event.label in hints and hints[event.label](entry.pod, event)):
                    return True
            except Exception:  # A wasted attempt is better than a pod that sleeps for five minutes.
                return True
        return False
