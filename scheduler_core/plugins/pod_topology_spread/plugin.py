"""PodTopologySpread: keeps the numbers of like pods in each zone, node or other domain close to each other."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from scheduler_core.arrays import Floats, Ints, Mask, Scores
from scheduler_core.cache import Domains, NodeView, PodInfo, PodSet
from scheduler_core.cache.pod_index import ANY_POD, Label, anchors_of
from scheduler_core.config.args import PodTopologySpreadArgs
from scheduler_core.framework.explanation import Advice, ClusterState, PodOnNode
from scheduler_core.framework.interface import FilterPlugin, PreFilterPlugin, PreScorePlugin, ScorePlugin
from scheduler_core.framework.remedies import Edit, Obstacle
from scheduler_core.framework.results import MAX_SCORE, SKIP, CycleState, Rejection, Skip, Verdicts
from scheduler_core.objects.node import HOSTNAME
from scheduler_core.objects.selectors import pods_matching
from scheduler_core.plugins.node_rules import node_rule, repels, rule_admits
from scheduler_core.plugins.pod_topology_spread.constraints import (
    Constraint,
    constraints_of,
    default_rules,
    eligible_domains,
)
from scheduler_core.plugins.pod_topology_spread.remedies import instead_of_defaults, relax
from scheduler_core.queue.events import ClusterEvent, Event, Hint, always
from scheduler_core.queue.hint_index import HintIndex, IndexedHints, TopicIndex
from scheduler_core.records import Reason
from scheduler_core.wording import listed

TOO_SKEWED = Rejection(
    Reason("Skew", "node(s) didn't match pod topology spread constraints", "where it would spread unevenly")
)
UNLABELLED = Rejection(
    Reason("NoTopologyLabel", f"{TOO_SKEWED.reason} (missing required label)", "without the label to spread by"),
    unresolvable=True,
)
_PREFERENCES, _SCORED = "PodTopologySpread preferences", "PodTopologySpread scored nodes"


class Spread(NamedTuple):
    """A constraint, with the nodes and the pods that it counts."""

    constraint: Constraint
    domains: Domains
    eligible: Domains
    pods: PodSet


class Preferences(NamedTuple):
    spreads: list[Spread]
    scored: Mask | None  # Along all rows: the nodes that have every key that is needed. None is all the nodes.


class PodTopologySpread(PreFilterPlugin, FilterPlugin, PreScorePlugin, ScorePlugin, IndexedHints):
    args: PodTopologySpreadArgs
    stays_in_range = True
    score_label = "Spread"
    score_meaning = "Raw grows with the like pods already on the node and in its zone; fewer is better."
    old_pod_words, spans_nodes = "counts in the spread", True
    advice = (
        Advice(
            r"didn't match pod topology spread constraints \(missing required label",
            "The node lacks the label that the pod spreads by.",
            "Check the constraint's topologyKey against the nodes' labels.",
        ),
        Advice(
            r"didn't match pod topology spread",
            "There the pod would make its spread more uneven than maxSkew allows.",
            "Make room in the emptiest zone or node, set nodeTaintsPolicy: Honor, or use ScheduleAnyway.",
        ),
    )

    def pre_filter(self, state: CycleState, pod: PodInfo) -> Skip | None:
        if not (constraints := self._hard_constraints(pod)):
            state[self.name] = []
            return SKIP
        spreads = self._spreads(pod, constraints, [constraint.rule.topology_key for constraint in constraints])
        # With each, by how many pods a domain may already be ahead.
        state[self.name] = [
            (each, each.constraint.rule.max_skew - each.constraint.query.matches(pod)) for each in spreads
        ]
        return None

    def filter(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Verdicts:
        spreads: list[tuple[Spread, int]] = state[self.name]
        skewed = unlabelled = None
        # A node reports only the first constraint that it breaks.
        for spread, allowed in spreads:
            if not spread.domains.complete:
                unlabelled = _joined(unlabelled, ~nodes.pick(spread.domains.inside), but=skewed)
            if (ahead := _too_skewed(spread, nodes, allowed)) is not None:
                skewed = _joined(skewed, ahead, but=unlabelled)
        verdicts = [] if unlabelled is None else [(unlabelled, UNLABELLED)]
        return verdicts if skewed is None else [*verdicts, (skewed, TOO_SKEWED)]

    def pre_score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Skip | None:
        if not (constraints := constraints_of(pod, "ScheduleAnyway", self.args, self.handle.objects)):
            return SKIP
        # A node that lacks one of the keys scores 0. The system's defaults need none.
        lenient = self.args.defaulting_type == "System" and not pod.pod.spec.topology_spread_constraints
        keys = [] if lenient else [constraint.rule.topology_key for constraint in constraints]
        partial = [domains.inside for domains in map(nodes.snapshot.domains, keys) if not domains.complete]
        scored = np.logical_and.reduce(partial) if partial else None
        state[_PREFERENCES] = Preferences(self._spreads(pod, constraints, keys), scored)
        return None

    def score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Scores:
        preferences: Preferences = state[_PREFERENCES]
        scored = state[_SCORED] = None if preferences.scored is None else nodes.pick(preferences.scored)
        crowding: Floats | None = None
        for constraint, domains, eligible, pods in preferences.spreads:
            if constraint.rule.topology_key == HOSTNAME:
                counts, size = nodes.count(pods), len(nodes) if scored is None else int(np.count_nonzero(scored))
            else:
                codes = nodes.pick(domains.codes)
                counts = pods.totals(eligible).take(codes)
                size = int(np.count_nonzero(np.bincount(codes if scored is None else codes[scored])))
            term = counts * math.log(size + 2) + (constraint.rule.max_skew - 1)
            term = term if domains.complete else term * nodes.pick(domains.inside)
            crowding = term if crowding is None else crowding + term
        assert crowding is not None
        rounded = (crowding + 0.5).astype(np.int64)
        return rounded if scored is None else rounded * scored

    def normalize(self, state: CycleState, pod: PodInfo, scores: Scores) -> Scores:
        assert not isinstance(scores, int)
        scored: Mask | None = state[_SCORED]
        if not len(counted := scores if scored is None else scores[scored]):
            return 0
        lowest, highest = counted.item(counted.argmin()), counted.item(counted.argmax())
        normalized: Scores = MAX_SCORE * (highest + lowest - scores) // highest if highest else MAX_SCORE
        return normalized if scored is None else normalized * scored

    def prepares_replicas_alike(self, pod: PodInfo) -> bool:
        return True

    def filters_replicas_alike(self, pod: PodInfo) -> bool:
        return not self._may_have_rule(pod, "DoNotSchedule")

    def scores_replicas_alike(self, pod: PodInfo) -> bool:
        return not self._may_have_rule(pod, "ScheduleAnyway")

    def equivalence_key(self, pod: PodInfo) -> Hashable:
        if not pod.pod.spec.topology_spread_constraints:
            return pod.key
        return tuple((each.rule.topology_key, each.query) for each in self._hard_constraints(pod))

    def new_hint_index(self) -> HintIndex:
        return TopicIndex(self._counted_anchors, anchors_of)

    def figures(self, reason: Reason, tried: PodOnNode) -> str:
        pod, labels, constraints = tried.pod, tried.node.metadata.labels, self._hard_constraints(tried.pod)
        keys = [constraint.rule.topology_key for constraint in constraints]
        if reason == UNLABELLED.reason:
            return listed([f"has no label {key}" for key in keys if key not in labels])
        constraints = [constraint for constraint in constraints if constraint.rule.topology_key in labels]
        for constraint in constraints:
            rule, counts = constraint.rule, _counts(pod, constraint, keys, tried.cluster)
            domain = labels[rule.topology_key]
            emptiest, fewest = min(counts.items(), key=lambda pair: pair[1], default=("", 0))
            against = f"{fewest} in {emptiest}"
            if len(counts) < (rule.min_domains or 1):
                fewest, against = 0, f"0, as there are fewer than minDomains {rule.min_domains}"
            if (here := counts[domain] + constraint.query.matches(pod)) - fewest > rule.max_skew:
                alike = pods_matching(constraint.query.selector)
                return f"{domain} would have {here} {alike} against {against}, and maxSkew is {rule.max_skew}"
        # The counts do not show it where nominated pods tipped the balance.
        return ", or ".join(
            f"{labels[rule.topology_key]} would lead the emptiest {rule.topology_key.rpartition('/')[2]} "
            f"by more than {rule.max_skew} in {pods_matching(query.selector)}"
            for rule, query, _ in constraints
        )

    def remedies(self, obstacle: Obstacle) -> Iterable[Edit]:
        if obstacle.lab.pod.spec.topology_spread_constraints:
            return relax(obstacle, is_skewed=obstacle.reason != UNLABELLED.reason)
        return [instead_of_defaults(self._hard_constraints(obstacle.pod))]

    def lets_replicas_be_counted(self, pod: PodInfo) -> bool:
        return not self._hard_constraints(pod)

    def hints(self) -> dict[str, Hint]:
        pods = (Event.ASSIGNED_POD_ADD, Event.ASSIGNED_POD_LABEL, Event.ASSIGNED_POD_DELETE)
        nodes = (Event.NODE_ADD, Event.NODE_DELETE, Event.NODE_LABEL, Event.NODE_TAINT)
        own: dict[str, Hint] = {Event.POD_LABEL: always, Event.POD_TOLERATION: always}
        return {**own, **dict.fromkeys(pods, self._count_changed), **dict.fromkeys(nodes, self._domain_changed)}

    def _spreads(self, pod: PodInfo, constraints: list[Constraint], keys: list[str]) -> list[Spread]:
        snapshot = self.handle.snapshot
        return [
            Spread(
                each,
                snapshot.domains(each.rule.topology_key),
                eligible_domains(snapshot, pod, each.rule, keys),
                snapshot.index.matching(each.counted),
            )
            for each in constraints
        ]

    def _may_have_rule(self, pod: PodInfo, action: str) -> bool:
        rules = pod.pod.spec.topology_spread_constraints or default_rules(self.args)
        return any(rule.when_unsatisfiable == action for rule in rules)

    def _hard_constraints(self, pod: PodInfo) -> list[Constraint]:
        return constraints_of(pod, "DoNotSchedule", self.args, self.handle.objects)

    def _counted_anchors(self, pod: PodInfo) -> list[Label]:
        if not pod.pod.spec.topology_spread_constraints:
            return [ANY_POD]  # What default constraints select changes with the Services.
        return [anchor for constraint in self._hard_constraints(pod) for anchor in constraint.query.anchors]

    def _count_changed(self, pod: PodInfo, event: ClusterEvent) -> bool:
        return any(
            bool(event.old and query.matches(event.old)) != bool(event.new and query.matches(event.new))
            for _, query, _ in self._hard_constraints(pod)
        )

    def _domain_changed(self, pod: PodInfo, event: ClusterEvent) -> bool:
        keys = {each.rule.topology_key for each in self._hard_constraints(pod)}
        return any(node and keys <= node.metadata.labels.keys() for node in (event.old, event.new))


def _joined(known: Mask | None, more: Mask, *, but: Mask | None) -> Mask:
    """None is no node."""
    more = more if but is None else more & ~but
    return more if known is None else known | more


def _too_skewed(spread: Spread, nodes: NodeView, allowed: int) -> Mask | None:
    """The nodes whose domain is ahead of the emptiest by more pods than are allowed. None is no node."""
    constraint, domains, eligible, pods = spread
    totals = pods.totals(eligible)
    each = totals.take(eligible.populated)
    too_few_domains = len(each) < (constraint.rule.min_domains or 1)
    if not nodes.trials:
        limit = allowed + (0 if too_few_domains else each.item(each.argmin()))
        return None if totals.item(totals.argmax()) <= limit else (totals > limit).take(nodes.pick(domains.codes))
    # Upstream moves the count for any matching pod that a trial adds or takes away, even one that it had not counted.
    moved, codes = nodes.snapshot.index.matching(constraint.query), nodes.pick(domains.codes)
    counts = totals.take(codes) + nodes.change(moved, moved.contains) * nodes.pick(eligible.inside)
    if too_few_domains:
        return counts > allowed
    emptiest, next_emptiest = np.partition(np.append(each, np.iinfo(np.int32).max), 1)[:2]
    elsewhere = np.where(codes == eligible.populated[each.argmin()], next_emptiest, emptiest)
    ahead: Ints = counts - np.where(nodes.pick(eligible.inside), np.minimum(counts, elsewhere), emptiest)
    return ahead > allowed


def _counts(pod: PodInfo, constraint: Constraint, keys: list[str], cluster: ClusterState) -> Counter[str]:
    """The matching pods in each domain, over the nodes that the constraint's policies let count."""
    rule, spec, counts = constraint.rule, pod.pod.spec, Counter[str]()
    placed = cluster.placed_in(pod.pod.metadata.namespace)
    on_node, affinity = Counter(node for node, other in placed if constraint.counted.matches(other)), node_rule(spec)
    for node in cluster.all_nodes():
        if (
            all(key in node.metadata.labels for key in keys)
            and (rule.node_affinity_policy != "Honor" or rule_admits(affinity, node))
            and (rule.node_taints_policy != "Honor" or not repels(node.spec.taints, spec.tolerations))
        ):
            counts[node.metadata.labels[rule.topology_key]] += on_node[node.metadata.name]
    return counts
