"""Tells which pods are alike, and gives each the work that has been done for the others.

Pods with the same `placement_key` share verdicts and scores, wherever they stand in the queue. Replicas that follow
each other, with the same spec and labels, also share what PreFilter and PreScore prepare.
"""

import logging
from collections.abc import Hashable

from scheduler_core.cache import PodInfo
from scheduler_core.cycle.shared_work import SharedWork
from scheduler_core.framework import Handle
from scheduler_core.framework.runtime import Framework
from scheduler_core.framework.steps import Steps
from scheduler_core.objects.gangs import COSCHEDULING_LABEL

# More than the workloads that have pods in the queue at one time.
MAX_KEYS = 256

logger = logging.getLogger("ksched")


def placement_key(pod: PodInfo) -> Hashable:
    """All that a shared answer may depend on, of the pod. Of its requests, only the resources' names are in it."""
    spec = pod.pod.spec
    images = [container.image for container in spec.init_containers + spec.containers]
    spread = [rule.when_unsatisfiable for rule in spec.topology_spread_constraints]
    node_rules = spec.node_name, tuple(spec.node_selector.items()), spec.affinity.node_affinity, spec.tolerations
    uses = bool(spec.volumes), bool(spec.resource_claims), pod.ports, tuple(pod.requests)
    gang = spec.scheduling_group is None, spec.workload_ref is None, not pod.pod.metadata.labels.get(COSCHEDULING_LABEL)
    return node_rules, uses, gang, tuple(images), tuple(spread)


class Replicas:
    """Follows the pods of one profile as they come. From the second of its kind on, a pod shares its work."""

    def __init__(self, framework: Framework, handle: Handle) -> None:
        self.unshared = SharedWork(framework)
        self._handle, self._snapshot = handle, handle.snapshot
        self._by_key: dict[Hashable, SharedWork | None] = {}  # None after the first pod. The oldest is dropped first.
        # Of the last pod: what its replicas have in common, and its work.
        self._template: object = None
        self._work = self.unshared
        # The steps that were prepared for it hold until one of these versions, or of these parts of the nodes, changes.
        self._versions: object = None
        self._sources: set[Hashable] = set()

    def work_for(self, pod: PodInfo) -> SharedWork:
        snapshot, meta, work = self._snapshot, pod.pod.metadata, self._work
        template = pod.size, pod.pod.spec, meta.labels, meta.namespace, meta.owner_references
        versions = self._handle.objects_version, snapshot.index.version
        is_replica = template == self._template
        if is_replica and versions == self._versions and work.nodes_version == snapshot.derived_values.version:
            return work
        try:
            if not is_replica or work is self.unshared:
                self._template, self._versions = template, None
                work = self._work = self._look_up(pod)
                work.steps = work.steps_for_all
            if work is self.unshared:
                return work
            if is_replica and (versions != self._versions or self._has_read_what_changed()):
                work.steps, self._sources = snapshot.derived_values.with_sources(self._prepare, pod)
                self._versions = versions
            if work.nodes_version != snapshot.derived_values.version:
                work.ask_about_nodes(pod, snapshot)
        except Exception:
            # The cycle meets the fault itself, in the stage where it belongs.
            logger.debug("%s could not share the work of like pods", pod.key, exc_info=True)
            self._by_key.clear()
            self._template = None
            return self.unshared
        return work

    def _look_up(self, pod: PodInfo) -> SharedWork:
        if (work := self._by_key.get(key := placement_key(pod))) is not None:
            return work
        if key not in self._by_key:
            if len(self._by_key) >= MAX_KEYS:
                del self._by_key[next(iter(self._by_key))]
            self._by_key[key] = None
            return self.unshared
        work = self._by_key[key] = SharedWork(self.unshared.framework)
        work.ask_about_pod(pod, self._snapshot)
        return work

    def _has_read_what_changed(self) -> bool:
        assert self._work.nodes_version is not None
        changed = self._snapshot.derived_values.changed_since(self._work.nodes_version)
        return changed is None or not self._sources.isdisjoint(changed)

    def _prepare(self, pod: PodInfo) -> Steps:
        plugins = self._work.framework.plugins
        alike = {name for name, plugin in plugins.items() if plugin.prepares_replicas_alike(pod)}
        return self._work.steps_for_all.after_asking(pod, self._snapshot, alike, alike)
