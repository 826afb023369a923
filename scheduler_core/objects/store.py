"""A cluster's objects by kind, and indexes of its pods that save walking over all of them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar, cast

from scheduler_core.objects.kinds import KINDS
from scheduler_core.objects.meta import KubeObject, ObjectKey
from scheduler_core.objects.pod import Pod

# Names the groups that a pod is in. It is used as a key, so it must be a top-level function.
Grouping = Callable[[Pod], Iterable[str]]
# What a pod counts for. It is hashed, so that equal functions share one sum.
Weighing = Callable[[Pod], Mapping[str, int]]
T = TypeVar("T", bound=KubeObject)
R = TypeVar("R")


def by_namespace(pod: Pod) -> Iterable[str]:
    return (pod.metadata.namespace,)


class PodGroups:
    """A grouping is worked out when it is first asked for. From then on, each question first applies the changes."""

    def __init__(self, pods: Mapping[str, Pod | None]) -> None:
        self._pods = pods
        self._groupings: dict[Grouping, dict[str, dict[str, Pod]]] = {}
        self._sums: dict[str, dict[Weighing, Counter[str]]] = {}
        self._changed: dict[str, Pod | None] = {}  # Each with the version of the pod that the groups have.

    def get(self, grouping: Grouping, key: str) -> Mapping[str, Pod]:
        for name, old in self._changed.items():
            self._change(name, old, self._pods.get(name))
        self._changed.clear()
        if grouping not in self._groupings:
            self._groupings[grouping] = {}
            for name, pod in self._pods.items():
                if pod:
                    self._add(grouping, name, pod)
        return self._groupings[grouping].get(key, {})

    def total(self, namespace: str, weigh: Weighing) -> Mapping[str, int]:
        pods, sums = self.get(by_namespace, namespace), self._sums.setdefault(namespace, {})
        if weigh not in sums:
            sums[weigh] = Counter()
            for pod in pods.values():
                sums[weigh].update(weigh(pod))
        return sums[weigh]

    def note_change(self, name: str, old: Pod | None, new: Pod | None) -> None:
        if self._groupings and self._changed.setdefault(name, old) is new:
            del self._changed[name]  # As for a pod that came and went between two questions.

    def _change(self, name: str, old: Pod | None, new: Pod | None) -> None:
        if self._sums and (pod := new or old):
            for weigh, total in self._sums.get(pod.metadata.namespace, {}).items():
                total.subtract(weigh(old) if old else {})
                total.update(weigh(new) if new else {})
        for grouping, groups in self._groupings.items():
            # A pod keeps its place in a group, so that the order is that of creation, as it is after a restart.
            left = set(grouping(old)) if old else set()
            if left and old and new and old.metadata.uid == new.metadata.uid:
                left.difference_update(grouping(new))
            for key in left:
                del groups[key][name]
                if not groups[key]:
                    del groups[key]
            if new:
                self._add(grouping, name, new)

    def _add(self, grouping: Grouping, name: str, pod: Pod) -> None:
        for key in grouping(pod):
            self._groupings[grouping].setdefault(key, {})[name] = pod


class ObjectStore:
    """Keeps the objects of each kind in the order of their creation, on which node order depends."""

    def __init__(self, objects: Iterable[KubeObject] = ()) -> None:
        self._kinds: dict[str, dict[str, KubeObject]] = {kind: {} for kind in KINDS}
        self._derived: dict[str, dict[Callable[[Any], Any], Any]] = {}
        self._pods = cast("dict[str, Pod]", self._kinds["Pod"])
        self._groups = PodGroups(self._pods)
        for obj in objects:
            self.put(obj)

    def __iter__(self) -> Iterator[KubeObject]:
        for objects in self._kinds.values():
            yield from objects.values()

    def of(self, kind: type[T]) -> Mapping[str, T]:
        """A live view of one kind, by `full_name`."""
        return cast("Mapping[str, T]", self._kinds[kind.__name__])

    def derived(self, kind: type[T], build: Callable[[Iterable[T]], R]) -> R:
        """Caches what a top-level function builds from all objects of a kind, until one of them changes."""
        built = self._derived.setdefault(kind.__name__, {})
        if build not in built:
            built[build] = build(self.of(kind).values())
        return cast("R", built[build])

    def pods_in(self, grouping: Grouping, key: str) -> Mapping[str, Pod]:
        return self._groups.get(grouping, key)

    def total_in(self, namespace: str, weigh: Weighing) -> Mapping[str, int]:
        return self._groups.total(namespace, weigh)

    def get(self, key: ObjectKey) -> KubeObject | None:
        return self._kinds[key.kind].get(_full_name(key))

    def put(self, obj: KubeObject) -> KubeObject | None:
        """Returns the object that it replaces."""
        if isinstance(obj, Pod):
            return self.put_pod(obj.full_name, obj)
        kind, name = type(obj).__name__, obj.full_name
        old = self._kinds[kind].get(name)
        self._kinds[kind][name] = obj
        self._derived.pop(kind, None)
        return old

    def put_pod(self, full_name: str, pod: Pod) -> Pod | None:
        """As `put`, for a caller that has the name at hand."""
        old = self._pods.get(full_name)
        self._pods[full_name] = pod
        self._derived.pop("Pod", None)
        self._groups.note_change(full_name, old, pod)
        return old

    def remove(self, key: ObjectKey) -> KubeObject | None:
        self._derived.pop(key.kind, None)
        old = self._kinds[key.kind].pop(name := _full_name(key), None)
        if isinstance(old, Pod):
            self._groups.note_change(name, old, None)
        return old

    def copy(self) -> "ObjectStore":
        twin = ObjectStore()
        for kind, objects in self._kinds.items():
            twin._kinds[kind].update(objects)
        return twin


def _full_name(key: ObjectKey) -> str:
    return f"{key.namespace}/{key.name}" if key.namespace else key.name
