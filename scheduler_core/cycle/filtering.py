"""PreFilter and Filter: which nodes can take the pod. In a large cluster the search ends early."""

import msgspec
import numpy as np
from msgspec.structs import replace

from scheduler_core.arrays import Ints, Mask, has_any
from scheduler_core.cache import NodeView, PodInfo, Snapshot, Trial
from scheduler_core.cache.view import rival_nominees
from scheduler_core.cycle.sampler import Sampler, feasible_nodes_wanted
from scheduler_core.cycle.shared_work import Filters, SharedWork, objections_of
from scheduler_core.framework import SKIP, CycleState, Rejection
from scheduler_core.framework.runtime import Framework
from scheduler_core.objects.release_table import Behaviour
from scheduler_core.records import Filtering, Objection, Reason
from scheduler_core.records.filtering import unopposed

LEFT_OUT = Reason("LeftOut", "node(s) didn't satisfy plugin(s) [{plugins}]")
_NONE_NAMED = Reason("NoneNamed", "node(s) didn't satisfy plugin {plugins}")
_NONE_IN_COMMON = Reason("NoneInCommon", "node(s) didn't satisfy plugin(s) [{plugins}] simultaneously")


class Search(msgspec.Struct, eq=False):
    work: SharedWork
    _snapshot: Snapshot
    _state: CycleState
    _pod: PodInfo
    feasible: Ints | None = None  # The rows that `filter` found, where it had to list them anyway.
    _filters: Filters = Filters((), [])
    _narrowers: dict[str, frozenset[str]] = {}
    _rival_nominees: Ints | None = None

    @classmethod
    def of(cls, framework: Framework, snapshot: Snapshot, state: CycleState, pod: PodInfo) -> "Search":
        """One that asks every plugin."""
        return cls(SharedWork(framework), snapshot, state, pod)

    def pre_filter(self) -> Filtering | None:
        """Comes before all else. Returns a result only where the pod is turned away from every node."""
        state, pod, steps = self._state, self._pod, self.work.steps
        skipped, refusal = steps.skipped_filters, None
        state.update(steps.state)
        for plugin in steps.pre_filter:
            result = plugin.pre_filter(state, pod)
            if result is None:
                continue
            if result is SKIP:
                skipped += (plugin.name,)
            elif isinstance(result, frozenset):
                self._narrowers[plugin.name] = result
                if not frozenset.intersection(*self._narrowers.values()):
                    refusal = self._refused(plugin.name, Rejection(self._disagreement(), unresolvable=True))
                    break
            elif isinstance(result, Rejection):
                refusal = self._refused(plugin.name, result)
                if result.unresolvable:
                    break
        self._filters = self.work.filters_but(skipped)
        return refusal

    def filter(self, sampler: Sampler, nominated_node: str) -> Filtering:
        snapshot, exhaustive = self._snapshot, self._state.exhaustive
        if nominated_node and nominated_node in snapshot.row_of and not exhaustive:
            row = np.array([snapshot.row_of[nominated_node]])
            if not self.objections(row):
                return Filtering(row, [], self._filters.names, wanted=1, nominated_node_fits=True)

        framework, rows = self.work.framework, self._narrowed_rows() if self._narrowers else None
        size = len(snapshot.names if rows is None else rows)
        if exhaustive:
            everywhere = np.arange(size)
            filtering = Filtering(everywhere, _among(self.objections(rows), everywhere), self._filters.names, size)
        else:
            percentage = framework.profile.percentage_of_nodes_to_score
            wanted = feasible_nodes_wanted(size, percentage) if framework.compares_nodes else 1
            filtering = self._sample(sampler, rows, size, wanted)
        filtering.all_reported = framework.profile.run_all_filters
        return filtering if rows is None else self._with_excluded(filtering, rows)

    def replicas_key(self) -> object:
        """For `FitFailure`."""
        shared = self.work.objections
        if shared and all(
            each.name in shared or each.filters_each_node_alone(self._pod) for each in self._filters.plugins
        ):
            return self.work, self._snapshot.table.epoch, self._pod.size, self._pod.priority
        return None

    def objections(self, rows: Ints | None, *trials: Trial) -> list[Objection]:
        return self._objections_in(NodeView(self._snapshot, rows, trials))

    def _objections_in(self, view: NodeView) -> list[Objection]:
        """A node that has nominated pods must pass both with them and without them, since they may never come."""
        objections, rows = self._run(view), view.rows
        if not self._snapshot.nominated:
            return objections
        if self._rival_nominees is None:
            self._rival_nominees = rival_nominees(self._snapshot, self._pod)
        if not len(self._rival_nominees):
            return objections
        everywhere = self._snapshot.each_node.codes if rows is None else rows
        nominated = Trial.on(self._snapshot, everywhere, self._rival_nominees, 1)
        if not len(nominated.slots):
            return objections
        crowded = self._run(NodeView(self._snapshot, rows, (*view.trials, nominated)))
        affected = np.bincount(nominated.at, minlength=len(everywhere)) > 0
        overruled = affected & ~unopposed(crowded, len(everywhere))
        standing = [replace(each, nodes=each.nodes & ~overruled) for each in objections]
        standing += [replace(each, nodes=each.nodes & overruled, with_nominated=True) for each in crowded]
        standing = [each for each in standing if has_any(each.nodes)]
        return sorted(standing, key=lambda objection: self._filters.names.index(objection.plugin))

    def _sample(self, sampler: Sampler, rows: Ints | None, size: int, wanted: int) -> Filtering:
        work, filtering = self.work, None
        if rows is None and wanted < work.nodes_to_filter < size:
            filtering = self._sample_within(sampler, sampler.ahead(size, work.nodes_to_filter), wanted)
        if filtering is None:
            objections = self.objections(rows)
            window = sampler.window(size, objections, wanted, len(self._snapshot.names))
            filtering = Filtering(window, _among(objections, window), self._filters.names, wanted)
        if work.nodes_version is not None:
            # A replica's search is mostly about as long as the last one's, so the nodes far beyond need no verdict.
            work.nodes_to_filter = 2 * len(filtering.examined)
        return filtering

    def _sample_within(self, sampler: Sampler, rows: Ints, wanted: int) -> Filtering | None:
        """None if the search would go on past these rows."""
        first, last = rows.item(0), rows.item(-1)
        view = NodeView(self._snapshot, rows, (), slice(first, last + 1) if first < last else None)
        if objections := self._objections_in(view):
            if len(passed := unopposed(objections, len(rows)).nonzero()[0]) <= wanted:
                return None
            examined, self.feasible = rows[: passed.item(wanted)], rows.take(passed[:wanted])
            objections = _among(objections, slice(len(examined)))
        else:
            examined = self.feasible = rows[:wanted]
        sampler.move_on(len(examined), len(self._snapshot.names))
        return Filtering(examined, objections, self._filters.names, wanted)

    def _run(self, view: NodeView) -> list[Objection]:
        found, shared = [], self.work.objections
        for plugin in self._filters.plugins:
            if (known := shared.get(plugin.name)) is None:
                found += objections_of(plugin, self._state, self._pod, view)
            else:
                found += known if view.rows is None else _among(known, view.span or view.rows)
        return found

    def _narrowed_rows(self) -> Ints:
        row_of = self._snapshot.row_of
        names = frozenset.intersection(*self._narrowers.values())
        return np.array(sorted(row_of[name] for name in names if name in row_of), np.int64)

    def _with_excluded(self, filtering: Filtering, narrowed: Ints) -> Filtering:
        """Turns positions among the narrowed rows into rows, and adds the nodes that PreFilter left out."""
        filtering.examined = narrowed[filtering.examined]
        excluded, looked_at = np.delete(self._snapshot.each_node.codes, narrowed), len(filtering.examined)
        if len(excluded):
            filtering.examined = np.concatenate((filtering.examined, excluded))
            for objection in filtering.objections:
                objection.nodes = np.pad(objection.nodes, (0, len(excluded)))
            nodes: Mask = np.arange(len(filtering.examined)) >= looked_at
            names = sorted(self._narrowers)
            words = "" if names[1:] else self.work.framework.explanation(names[0]).left_out_words
            reason = replace(LEFT_OUT, words=words).of(plugins=" ".join(names))
            if not self.work.framework.release.has(Behaviour.MESSAGE_COUNTS_LEFT_OUT_NODES):
                reason = replace(reason, message="", words=words or "left out by {plugins}")
            filtering.objections.insert(0, Objection(names[0], reason, True, nodes))
        return filtering

    def _disagreement(self) -> Reason:
        names = sorted(self._narrowers)
        return (_NONE_IN_COMMON if names[1:] else _NONE_NAMED).of(plugins=" ".join(names))

    def _refused(self, plugin: str, rejection: Rejection) -> Filtering:
        everywhere, reason = self._snapshot.each_node, Reason.given(rejection.reason)
        objection = Objection(plugin, reason, rejection.unresolvable, everywhere.inside)
        return Filtering(everywhere.codes, [objection], refusal=reason)


def _among(objections: list[Objection], positions: Ints | slice) -> list[Objection]:
    """Cuts them to some of their nodes, and drops those that hold for none of these."""
    kept = []
    for objection in objections:
        if has_any(nodes := objection.nodes[positions]):
            kept.append(replace(objection, nodes=nodes.copy()))  # A slice would follow its plugin's column.
    return kept
