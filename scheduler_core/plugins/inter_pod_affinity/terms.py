"""Pod affinity terms, parsed, and the index of those that running pods hold."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum

import msgspec
from msgspec.structs import replace

from scheduler_core.cache import PodInfo, PodQuery, PodSet, Snapshot
from scheduler_core.cache.pod_index import Label, anchors_of
from scheduler_core.memo import by_identity
from scheduler_core.objects.placement import Affinity, PodAffinityTerm
from scheduler_core.objects.pod import PodSpec
from scheduler_core.objects.policy import Namespace
from scheduler_core.objects.selectors import Selector
from scheduler_core.objects.store import ObjectStore


class Kind(IntEnum):
    AFFINITY = 0
    ANTI_AFFINITY = 1
    PREFERENCE = 2  # Its weight is negative for anti-affinity.


class Term(msgspec.Struct, frozen=True, cache_hash=True):
    kind: Kind
    weight: int
    topology_key: str
    named: PodQuery  # The pods that it selects in the namespaces that it names.
    namespace_selector: Selector | None
    position: int  # Among its pod's terms, so that two equal ones both count.
    avoids_its_holder: bool = False  # Set in `terms_about` for anti-affinity that selects the pods which hold it.

    def query(self, objects: ObjectStore) -> PodQuery:
        if self.namespace_selector is None:
            return self.named
        if not self.namespace_selector.requirements:
            return PodQuery(None, self.named.selector)
        selected = objects.derived(Namespace, _NamespacesBySelector)[self.namespace_selector]
        return PodQuery(selected.union(self.named.namespaces or ()), self.named.selector)


class _NamespacesBySelector(dict[Selector, frozenset[str]]):
    def __init__(self, namespaces: Iterable[Namespace]) -> None:
        self._labels = {namespace.metadata.name: namespace.metadata.labels for namespace in namespaces}

    def __missing__(self, selector: Selector) -> frozenset[str]:
        names = self[selector] = frozenset(name for name, labels in self._labels.items() if selector.matches(labels))
        return names


# A term under one of its anchors, and what stands for it if it selects its holder.
_Anchored = tuple[Label, Term, Term | None]


class _Parsed(dict[str, tuple[tuple[Term, ...], tuple[_Anchored, ...]]]):
    """By the namespace of the pod, which a term that names none stands for: the terms, and each under its anchors."""

    def __init__(self, affinity: Affinity) -> None:
        near, apart = affinity.pod_affinity, affinity.pod_anti_affinity
        self._written = [
            *((Kind.AFFINITY, 0, term) for term in near.required),
            *((Kind.ANTI_AFFINITY, 0, term) for term in apart.required),
            *((Kind.PREFERENCE, term.weight, term.pod_affinity_term) for term in near.preferred),
            *((Kind.PREFERENCE, -term.weight, term.pod_affinity_term) for term in apart.preferred),
        ]

    def __missing__(self, namespace: str) -> tuple[tuple[Term, ...], tuple[_Anchored, ...]]:
        terms = tuple(_parse(*written, namespace, position) for position, written in enumerate(self._written))
        anchored = tuple((anchor, term, _avoiding_its_holder(term)) for term in terms for anchor in _anchors(term))
        self[namespace] = terms, anchored
        return terms, anchored


_parsed = by_identity(_Parsed)
_NO_AFFINITY = PodSpec().affinity  # All pods that leave the field out have this one.


def terms_of(pod: PodInfo) -> tuple[Term, ...]:
    affinity = pod.pod.spec.affinity
    return () if affinity is _NO_AFFINITY else _parsed(affinity)[pod.pod.metadata.namespace][0]


def term_anchors(pod: PodInfo, *kinds: Kind) -> list[Label]:
    """Each pod that a term of these kinds selects has one of these among its `anchors_of`."""
    return [anchor for anchor, term in _held_terms(pod) if term.kind in kinds]


def terms_about(pod: PodInfo, snapshot: Snapshot, objects: ObjectStore) -> list[tuple[Term, PodSet]]:
    """The terms of other pods that select this one, each with the pods that hold it. A term may come twice."""
    by_anchor: Mapping[Label, Mapping[Term, PodSet]] = snapshot.index.grouped(_held_terms)
    found = []
    for anchor in anchors_of(pod) if by_anchor else ():
        if anchor in by_anchor:
            found += [
                (term, holders) for term, holders in by_anchor[anchor].items() if term.query(objects).matches(pod)
            ]
    return found


def _held_terms(pod: PodInfo) -> Sequence[tuple[Label, Term]]:
    if pod.pod.spec.affinity is _NO_AFFINITY:
        return ()
    held = []
    for anchor, term, if_selected in _parsed(pod.pod.spec.affinity)[pod.pod.metadata.namespace][1]:
        held.append((anchor, if_selected if if_selected is not None and term.named.matches(pod) else term))
    return held


def _avoiding_its_holder(term: Term) -> Term | None:
    """None where that would depend on the labels of namespaces, and not on the pod alone."""
    is_fixed = term.kind is Kind.ANTI_AFFINITY and term.namespace_selector is None
    return replace(term, avoids_its_holder=True) if is_fixed else None


def _anchors(term: Term) -> set[Label]:
    return (term.named if term.namespace_selector is None else PodQuery(None, term.named.selector)).anchors


def _parse(kind: Kind, weight: int, term: PodAffinityTerm, namespace: str, position: int) -> Term:
    selector = Selector.of(term.label_selector)
    if term.namespace_selector is None:
        named, others = frozenset(term.namespaces or [namespace]), None
    else:
        named, others = frozenset(term.namespaces), Selector.of(term.namespace_selector)
    return Term(kind, weight, term.topology_key, PodQuery(named, selector), others, position)
