"""What like pods share: the verdicts and scores that no placement can change.

Each plugin says whether its answers hold for all pods with the same `placement_key`, such as a workload's replicas.
The other plugins run in every cycle, and the record is the same.
"""

from collections.abc import Hashable

import msgspec

from scheduler_core.arrays import Ints, Scores, has_any
from scheduler_core.cache import NodeView, PodInfo, Snapshot
from scheduler_core.cycle.scoring import Scorers
from scheduler_core.environment import Random
from scheduler_core.framework import CycleState, FilterPlugin, ScorePlugin
from scheduler_core.framework.runtime import Framework
from scheduler_core.records import Objection, PluginScores, Reason

Skipped = tuple[str, ...]


class Filters(msgspec.Struct, frozen=True):
    names: tuple[str, ...]  # Of all that are not skipped.
    plugins: list[FilterPlugin]  # Without those that are known to pass every node.


class SharedWork:
    """The answers that are known, and the plugins that are still to be asked. At first, none is known."""

    def __init__(self, framework: Framework) -> None:
        self.framework = framework
        self.steps_for_all = framework.steps  # For any pod with the placement key.
        self.steps = framework.steps  # For the pod whose cycle is about to start.
        self.objections: dict[str, list[Objection]] = {}  # By plugin, along all rows.
        self.nodes_version: int | None = None  # Of the derived values that the answers hold for. None if not shared.
        self.nodes_to_filter = 0  # How far the next search is expected to go, at most.
        self._scores: dict[str, PluginScores] = {}  # Those that are the same on every node.
        self._raw_columns: dict[str, Ints] = {}  # The others, along all rows.
        # The plugins whose answers are kept, each with what it has read of the nodes.
        self._shared_filters: dict[FilterPlugin, set[Hashable]] = {}
        self._shared_scorers: dict[ScorePlugin, set[Hashable]] = {}
        self._objecting: frozenset[str] = frozenset()  # Those filters that turn any node away.
        self._filters: dict[tuple[Skipped, frozenset[str]], Filters] = {}
        self._scorers: dict[Skipped, Scorers] = {}

    def filters_but(self, skipped: Skipped) -> Filters:
        if (found := self._filters.get(key := (skipped, self._objecting))) is None:
            plugins = [each for each in self.framework.filter if each.name not in skipped]
            needed = [each for each in plugins if each.name in self._objecting or each.name not in self.objections]
            found = self._filters[key] = Filters(tuple(each.name for each in plugins), needed)
        return found

    def scorers_but(self, skipped: Skipped) -> Scorers:
        if (found := self._scorers.get(skipped)) is None:
            plugins = [each for each in self.framework.score if each.name not in skipped]
            found = self._scorers[skipped] = Scorers(plugins, self.framework.weights, self._scores, self._raw_columns)
        return found

    def ask_about_pod(self, pod: PodInfo, snapshot: Snapshot) -> None:
        """PreFilter and PreScore, whose answers no change to a node undoes."""
        framework = self.framework
        filters = {name for name, plugin in framework.plugins.items() if plugin.filters_replicas_alike(pod)}
        scorers = {name for name, plugin in framework.plugins.items() if plugin.scores_replicas_alike(pod)}
        steps = framework.steps.after_asking(pod, snapshot, filters, scorers)
        self.steps_for_all = steps.without_idle_binders(pod)
        filters -= {*steps.skipped_filters, *(each.name for each in steps.pre_filter)}
        scorers -= {*steps.skipped_scorers}
        self._shared_filters = {each: set() for each in framework.filter if each.name in filters}
        self._shared_scorers = {each: set() for each in framework.score if each.name in scorers}

    def ask_about_nodes(self, pod: PodInfo, snapshot: Snapshot) -> None:
        """Only the plugins that have read something which has changed since."""
        derived, state, nodes = snapshot.derived_values, CycleState(Random()), NodeView(snapshot)
        changed = None if self.nodes_version is None else derived.changed_since(self.nodes_version)
        self.nodes_version = derived.version
        for plugin, read in self._shared_filters.items():
            if changed is None or not read.isdisjoint(changed):
                found, self._shared_filters[plugin] = derived.with_sources(objections_of, plugin, state, pod, nodes)
                if bool(found) != (plugin.name in self._objecting):
                    self._objecting ^= {plugin.name}
                self.objections[plugin.name] = found
        for scorer, read in self._shared_scorers.items():
            if changed is None or not read.isdisjoint(changed):
                raw, self._shared_scorers[scorer] = derived.with_sources(scorer.score, state, pod, nodes)
                self._keep_score(scorer, raw, state, pod)

    def _keep_score(self, plugin: ScorePlugin, raw: Scores, state: CycleState, pod: PodInfo) -> None:
        """A column is normalised among the nodes that a cycle has found, so it is kept as it was before that."""
        name, known = plugin.name, self._scores.get(plugin.name)
        if not isinstance(raw, int):
            self._raw_columns[name] = raw
            if known is not None:
                del self._scores[name]
                self._scorers.clear()
        elif known is None or raw != (known.normalized if known.raw is None else known.raw):
            normalized = plugin.normalize(state, pod, raw)
            self._scores[name] = PluginScores.of(name, self.framework.weights[name], raw, normalized)
            self._raw_columns.pop(name, None)
            self._scorers.clear()


def objections_of(plugin: FilterPlugin, state: CycleState, pod: PodInfo, view: NodeView) -> list[Objection]:
    found = []
    for nodes, rejection in plugin.filter(state, pod, view):
        if has_any(nodes):
            found.append(Objection(plugin.name, Reason.given(rejection.reason), rejection.unresolvable, nodes))
    return found
