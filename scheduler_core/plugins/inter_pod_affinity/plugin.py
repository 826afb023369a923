"""InterPodAffinity: a pod's rules about being near or apart from other pods, and their rules about it."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from scheduler_core.arrays import Ints, Mask, Scores
from scheduler_core.cache import Domains, NodeView, PodInfo, PodQuery, PodSet
from scheduler_core.cache.pod_index import anchors_of
from scheduler_core.config.args import InterPodAffinityArgs
from scheduler_core.framework.explanation import Advice, PodOnNode
from scheduler_core.framework.interface import FilterPlugin, PreFilterPlugin, PreScorePlugin, ScorePlugin
from scheduler_core.framework.remedies import Edit, Obstacle
from scheduler_core.framework.results import MAX_SCORE, SKIP, CycleState, Rejection, Skip, Verdicts
from scheduler_core.objects.placement import PodAffinityTerm
from scheduler_core.objects.selectors import Selector, pods_matching
from scheduler_core.plugins.inter_pod_affinity.remedies import APART, NEAR, relax_others, relax_own
from scheduler_core.plugins.inter_pod_affinity.terms import Kind, Term, term_anchors, terms_about, terms_of
from scheduler_core.queue.events import ClusterEvent, Event, Hint, always
from scheduler_core.queue.hint_index import HintIndex, IndexedHints, TopicIndex
from scheduler_core.records import Reason
from scheduler_core.wording import listed

NOT_NEAR = Rejection(
    Reason("PodAffinity", "node(s) didn't match pod affinity rules", "too far from the pods that it must be near"),
    unresolvable=True,
)
NOT_APART = Rejection(
    Reason("PodAntiAffinity", "node(s) didn't match pod anti-affinity rules", "too near a pod that it must avoid")
)
UNWELCOME = Rejection(
    Reason(
        "ExistingAntiAffinity",
        "node(s) didn't satisfy existing pods anti-affinity rules",
        "too near a pod that must avoid it",
    )
)
_MASK = np.dtype(np.bool_)


class PodsByDomain(NamedTuple):
    """Some pods, counted in the domains of one topology key."""

    pods: PodSet
    domains: Domains


class Rules(NamedTuple):
    near: list[PodsByDomain]
    may_be_first: bool  # Whether the pod matches its own affinity, and so may start a group.
    apart: list[PodsByDomain]
    unwelcome: list[PodsByDomain]


class InterPodAffinity(PreFilterPlugin, FilterPlugin, PreScorePlugin, ScorePlugin, IndexedHints):
    args: InterPodAffinityArgs
    stays_in_range = True
    score_label = "Pod affinity"
    score_meaning = "Raw sums the weights of the pods nearby that attract it, less those that repel it."
    old_pod_words, spans_nodes = "keeps it away by anti-affinity", True
    advice = (
        Advice(
            r"didn't satisfy existing pods anti-affinity",
            "A pod that runs there, or in that zone, has an anti-affinity rule against this one.",
            "For an old replica in a rollout, set maxUnavailable to 1 or more. Else relax its rule, or add a node.",
        ),
        Advice(
            r"didn't match pod (?:affinity/)?anti-affinity|MatchInterPodAffinity",
            "The pod must keep away from certain pods, and one runs there or in that zone.",
            "With more replicas than nodes or zones, make the rule preferred, use a spread constraint, or add a node.",
        ),
        Advice(
            r"didn't match pod affinity",
            "The pod must be near certain pods, and none runs there or in that zone.",
            "Check that they run, and that the rule's labels and namespaces match them; or make the rule preferred.",
        ),
    )

    def pre_filter(self, state: CycleState, pod: PodInfo) -> Skip | None:
        snapshot, terms = self.handle.snapshot, terms_of(pod)
        theirs = state["terms about the pod"] = terms_about(pod, snapshot, self.handle.objects)
        if not (terms or theirs):
            return SKIP
        near, may_be_first = [], False
        if required := [term for term in terms if term.kind is Kind.AFFINITY]:
            query = self._matching_all(required)
            near = [
                PodsByDomain(snapshot.index.matching(query), snapshot.domains(term.topology_key)) for term in required
            ]
            may_be_first = query.matches(pod)
        avoiding = [term for term in terms if term.kind is Kind.ANTI_AFFINITY]
        apart = [self._by_domain(term) for term in avoiding]
        unwelcome = [
            self._by_domain(term, holders)
            for term, holders in theirs
            if term.kind is Kind.ANTI_AFFINITY and not _is_implied(term, avoiding)
        ]
        state[self.name] = Rules(near, may_be_first, apart, unwelcome)
        return None if near or apart or unwelcome else SKIP

    def filter(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Verdicts:
        rules: Rules = state[self.name]
        verdicts = [(_not_near(rules, nodes), NOT_NEAR)] if rules.near else []
        for groups, rejection in ((rules.apart, NOT_APART), (rules.unwelcome, UNWELCOME)):
            if (crowded := _near_any(groups, nodes)) is not None:
                for rejected, _ in verdicts:
                    crowded = crowded > rejected  # A node reports only the first kind of rule that it breaks.
                verdicts.append((crowded, rejection))
        return verdicts

    def pre_score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Skip | None:
        if (theirs := state.get("terms about the pod")) is None:
            theirs = terms_about(pod, nodes.snapshot, self.handle.objects)
        if not ((terms := terms_of(pod)) or theirs):
            return SKIP
        weighed = [(term.weight, self._by_domain(term)) for term in terms if term.kind is Kind.PREFERENCE]
        if self.args.ignore_preferred_terms_of_existing_pods and not weighed:
            return SKIP
        for term, holders in theirs:
            if weight := self.args.hard_pod_affinity_weight if term.kind is Kind.AFFINITY else term.weight:
                weighed.append((weight, self._by_domain(term, holders)))
        state[f"{self.name} weights"] = weighed
        return None if weighed else SKIP

    def score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Scores:
        weighed: list[tuple[int, PodsByDomain]] = state[f"{self.name} weights"]
        total: Ints | None = None
        for weight, (pods, domains) in weighed:
            part = nodes.count(pods, domains) if weight == 1 else weight * nodes.count(pods, domains)
            total = part if total is None else total + part
        return 0 if total is None else total

    def normalize(self, state: CycleState, pod: PodInfo, scores: Scores) -> Scores:
        if isinstance(scores, int):
            return 0
        lowest, highest = scores.item(scores.argmin()), scores.item(scores.argmax())
        if lowest == highest:
            return 0
        normalized: Ints = (MAX_SCORE * ((scores - lowest) / (highest - lowest))).astype(np.int64)
        return normalized

    def prepares_replicas_alike(self, pod: PodInfo) -> bool:
        return True

    def equivalence_key(self, pod: PodInfo) -> Hashable:
        return pod.pod.metadata.namespace, tuple(pod.pod.metadata.labels.items()), terms_of(pod)

    def new_hint_index(self) -> HintIndex:
        return TopicIndex(_topics_awaited, _topics_touched)

    def figures(self, reason: Reason, tried: PodOnNode) -> str:
        pod, others = tried.pod, tried.pods
        affinity, labels = pod.pod.spec.affinity, tried.node.metadata.labels

        def rule(term: PodAffinityTerm) -> str:
            where = f"in {labels[term.topology_key]}" if term.topology_key in labels else f"by {term.topology_key}"
            return f"{pods_matching(Selector.of(term.label_selector))} {where}"

        def avoids(one: PodInfo, other: PodInfo) -> bool:
            # A term with a namespace selector is passed over, since only its own namespaces are known to match.
            meta = other.pod.metadata
            return any(
                term.topology_key in labels
                and meta.namespace
                in (term.namespaces or (() if term.namespace_selector else [one.pod.metadata.namespace]))
                and Selector.of(term.label_selector).matches(meta.labels)
                for term in one.pod.spec.affinity.pod_anti_affinity.required
            )

        if reason == NOT_NEAR.reason:
            return f"needs {listed([rule(term) for term in affinity.pod_affinity.required])}"
        if reason != NOT_APART.reason:
            hostile = [other.key for other in others if avoids(other, pod)]
            return f"runs {listed(hostile, 2)}, whose anti-affinity keeps this pod away" if hostile else ""
        if avoided := [other.key for other in others if avoids(pod, other)]:
            return f"runs {listed(avoided, 2)}, which it must avoid"
        return f"must avoid {listed([rule(term) for term in affinity.pod_anti_affinity.required])}"

    def remedies(self, obstacle: Obstacle) -> Iterator[Edit]:
        if obstacle.reason == UNWELCOME.reason:
            return relax_others(obstacle)
        return relax_own(obstacle, NEAR if obstacle.reason == NOT_NEAR.reason else APART)

    def lets_replicas_be_counted(self, pod: PodInfo) -> bool:
        return all(term.kind is Kind.PREFERENCE for term in terms_of(pod))

    def hints(self) -> dict[str, Hint]:
        pods = (Event.ASSIGNED_POD_ADD, Event.ASSIGNED_POD_LABEL, Event.ASSIGNED_POD_DELETE)
        nodes: dict[str, Hint] = {Event.NODE_ADD: _new_domain, Event.NODE_LABEL: _new_domain}
        return {Event.POD_LABEL: always, **nodes, **dict.fromkeys(pods, self._neighbours_changed)}

    def _by_domain(self, term: Term, pods: PodSet | None = None) -> PodsByDomain:
        snapshot = self.handle.snapshot
        pods = pods or snapshot.index.matching(term.query(self.handle.objects))
        return PodsByDomain(pods, snapshot.domains(term.topology_key))

    def _matching_all(self, terms: Sequence[Term]) -> PodQuery:
        """Required affinity is met only by a pod that matches every term."""
        queries = [term.query(self.handle.objects) for term in terms]
        limits = [query.namespaces for query in queries if query.namespaces is not None]
        selector = Selector(tuple(requirement for query in queries for requirement in query.selector.requirements))
        return PodQuery(frozenset.intersection(*limits) if limits else None, selector)

    def _neighbours_changed(self, pod: PodInfo, event: ClusterEvent) -> bool:
        objects, old, new = self.handle.objects, event.old, event.new
        if new and pod.pod.spec.affinity.pod_affinity.required:
            query = self._matching_all([term for term in terms_of(pod) if term.kind is Kind.AFFINITY])
            if query.matches(new) and not (old and query.matches(old)):
                return True
        if old is None:
            return False

        def repels(one: PodInfo | None, other: PodInfo | None) -> bool:
            terms = terms_of(one) if one else ()
            return bool(other and any(t.kind is Kind.ANTI_AFFINITY and t.query(objects).matches(other) for t in terms))

        return (repels(pod, old) and not repels(pod, new)) or (new is None and repels(old, pod))


def _topics_awaited(pod: PodInfo) -> list[Hashable]:
    """The pods that its terms may select, and the anti-affinity terms that may select it."""
    selected = [("pod", label) for label in term_anchors(pod, Kind.AFFINITY, Kind.ANTI_AFFINITY)]
    return [*selected, *(("term", label) for label in anchors_of(pod))]


def _topics_touched(pod: PodInfo) -> list[Hashable]:
    repelled = [("term", label) for label in term_anchors(pod, Kind.ANTI_AFFINITY)]
    return [*repelled, *(("pod", label) for label in anchors_of(pod))]


def _is_implied(theirs: Term, own: Sequence[Term]) -> bool:
    """As among replicas that avoid each other: wherever a holder of their term runs, the pod's own rules say no."""
    return theirs.avoids_its_holder and any(
        (term.topology_key, term.named, term.namespace_selector) == (theirs.topology_key, theirs.named, None)
        for term in own
    )


def _near_any(groups: Sequence[PodsByDomain], nodes: NodeView) -> Mask | None:
    """None if there are no groups."""
    near = None
    for pods, domains in groups:
        counted = nodes.count(pods, domains).astype(_MASK)
        near = counted if near is None else near | counted
    return near


def _not_near(rules: Rules, nodes: NodeView) -> Mask:
    labelled = np.logical_and.reduce([nodes.pick(domains.inside) for _, domains in rules.near])
    met = np.logical_and.reduce([nodes.count(*group) > 0 for group in rules.near])
    if rules.may_be_first:
        pods = rules.near[0].pods
        anywhere = sum(int(pods.totals(domains).sum()) for _, domains in rules.near)
        met = met | (anywhere + len(rules.near) * nodes.change(pods, pods.contains) == 0)
    unmet: Mask = ~(labelled & met)
    return unmet


def _new_domain(pod: PodInfo, event: ClusterEvent) -> bool:
    """The topology key that held the pod back may be another pod's, so any new node or changed label may help."""
    keys = [term.topology_key for term in terms_of(pod) if term.kind is Kind.AFFINITY]
    return all(key in event.new.metadata.labels for key in keys)
