"""A draft is a set of uncommitted changes on top of a store. A plan lists them, ready to be carried out."""

from collections import Counter
from collections.abc import Container, Iterator
from typing import TypeVar, cast

import msgspec

from scheduler_core.objects.kinds import KINDS
from scheduler_core.objects.meta import KubeObject, ObjectKey
from scheduler_core.objects.pod import Pod
from scheduler_core.objects.store import Grouping, ObjectStore, PodGroups, Weighing, by_namespace
from scheduler_core.objects.workloads import Refusal
from scheduler_core.wording import counted

T = TypeVar("T", bound=KubeObject)


class Plan(msgspec.Struct):
    """`put` is in an order in which the objects can be created. No key is in both lists.

    `warnings` starts with those of the bundle.
    """

    put: list[KubeObject] = []
    delete: list[ObjectKey] = []
    warnings: list[str] = []
    failed_creates: list[str] = []  # Those of the warnings that say that a workload's pod was refused.
    refused: dict[ObjectKey, Refusal] = {}  # Only where the rest was to be applied without them.

    def summary(self) -> str:
        put = counted(Counter(type(obj).__name__ for obj in self.put))
        deleted = counted(Counter(key.kind for key in self.delete))
        if put and deleted:
            return f"{put}; deleted {deleted}"
        return put or (f"Deleted {deleted}" if deleted else "Nothing changed")


class Draft:
    """Holds only the changes, so that a small plan costs little however large the store is."""

    def __init__(self, store: ObjectStore) -> None:
        self.store = store
        self._changes: dict[str, dict[str, KubeObject | None]] = {kind: {} for kind in KINDS}
        self._warnings: dict[str, None] = {}
        self._failed_creates: list[str] = []
        self._pods = cast("dict[str, Pod | None]", self._changes["Pod"])
        self._groups = PodGroups(self._pods)
        self._deleted: set[str] = set()  # Pods that were deleted, even if they were put again.
        self.deletions = 0
        self.refused: dict[ObjectKey, Refusal] = {}

    def get(self, kind: type[T], name: str, namespace: str = "") -> T | None:
        full_name, changes = f"{namespace}/{name}" if namespace else name, self._changes[kind.__name__]
        if full_name in changes:
            return cast("T | None", changes[full_name])
        return self.store.of(kind).get(full_name)

    def all(self, kind: type[T]) -> Iterator[T]:
        changes = self._changes[kind.__name__]
        yield from (obj for name, obj in self.store.of(kind).items() if name not in changes)
        yield from self.changed(kind)

    def changed(self, kind: type[T]) -> list[T]:
        return [cast("T", obj) for obj in self._changes[kind.__name__].values() if obj is not None]

    def pods_in(self, grouping: Grouping, key: str) -> list[Pod]:
        unchanged = [pod for name, pod in self.store.pods_in(grouping, key).items() if name not in self._pods]
        return [*unchanged, *self._groups.get(grouping, key).values()]

    def total_in(self, namespace: str, weigh: Weighing, but: Container[ObjectKey] = ()) -> Counter[str]:
        """Sums over the namespace's pods in the draft. Those in `but` count as they are in the store."""
        stored = self.store.of(Pod)
        total = Counter(self.store.total_in(namespace, weigh))
        put = self._groups.get(by_namespace, namespace)
        deleted = (name for name in self._deleted if name.startswith(f"{namespace}/") and name not in put)
        for name in (*deleted, *(name for name, pod in put.items() if pod.key not in but)):
            total.subtract(weigh(stored[name]) if name in stored else {})
            total.update(weigh(put[name]) if name in put else {})
        return total

    def touched(self, kind: type[T]) -> Iterator[T]:
        """What was changed or deleted, both as it is stored and as it will be."""
        stored = self.store.of(kind)
        yield from (stored[name] for name in self._changes[kind.__name__] if name in stored)
        yield from self.changed(kind)

    def put(self, obj: KubeObject) -> None:
        name = obj.full_name
        if isinstance(obj, Pod):
            self._groups.note_change(name, self._pods.get(name), obj)
        self._changes[type(obj).__name__][name] = obj

    def delete(self, obj: KubeObject) -> None:
        name = obj.full_name
        if isinstance(obj, Pod):
            self._groups.note_change(name, self._pods.get(name), None)
            self._deleted.add(name)
        self._changes[type(obj).__name__][name] = None
        self.deletions += 1

    def undo(self, key: ObjectKey) -> None:
        name = f"{key.namespace}/{key.name}" if key.namespace else key.name
        if isinstance(old := self._changes[key.kind].pop(name, None), Pod):
            self._groups.note_change(name, old, None)

    def warn(self, warning: str) -> None:
        self._warnings[warning] = None

    def warn_of_failed_create(self, warning: str) -> None:
        self.warn(warning)
        self._failed_creates.append(warning)

    def as_plan(self) -> Plan:
        result = Plan(warnings=list(self._warnings), failed_creates=self._failed_creates, refused=self.refused)
        for kind, changes in self._changes.items():
            stored = self.store.of(KINDS[kind])
            result.put += [obj for name, obj in changes.items() if obj is not None and obj != stored.get(name)]
            # Dependants go before what they depend on.
            result.delete[:0] = [stored[name].key for name, obj in changes.items() if obj is None and name in stored]
        return result
