"""The plugins that a cycle has to call. What an earlier replica has already been told is left out."""

from typing import Any

import msgspec
from msgspec.structs import replace

from scheduler_core.cache import NodeView, PodInfo, Snapshot
from scheduler_core.environment import Random
from scheduler_core.framework.interface import (
    PermitPlugin,
    PreBindPlugin,
    PreFilterPlugin,
    PreScorePlugin,
    ReservePlugin,
)
from scheduler_core.framework.results import SKIP, CycleState


class Steps(msgspec.Struct, frozen=True, eq=False):
    pre_filter: list[PreFilterPlugin]
    pre_score: list[PreScorePlugin]
    reserve: list[ReservePlugin]
    permit: list[PermitPlugin]
    pre_bind: list[PreBindPlugin]
    # From the plugins that are left out: those that said SKIP, and what all of them put in the cycle's state.
    skipped_filters: tuple[str, ...] = ()
    skipped_scorers: tuple[str, ...] = ()
    state: dict[str, Any] = {}

    def after_asking(self, pod: PodInfo, snapshot: Snapshot, filters: set[str], scorers: set[str]) -> "Steps":
        """Runs PreFilter and PreScore of the named plugins. One that narrows the search, or refuses the pod, stays."""
        state, nodes = CycleState(Random()), NodeView(snapshot)
        state.update(self.state)
        early = {each.name: each.pre_filter(state, pod) for each in self.pre_filter if each.name in filters}
        late = {each.name: each.pre_score(state, pod, nodes) for each in self.pre_score if each.name in scorers}
        settled = {name for name, answer in early.items() if answer is None or answer is SKIP}
        return replace(
            self,
            pre_filter=[each for each in self.pre_filter if each.name not in settled],
            pre_score=[each for each in self.pre_score if each.name not in late],
            skipped_filters=(*self.skipped_filters, *(name for name in early if early[name] is SKIP)),
            skipped_scorers=(*self.skipped_scorers, *(name for name in late if late[name] is SKIP)),
            state=dict(state),
        )

    def without_idle_binders(self, pod: PodInfo) -> "Steps":
        return replace(
            self,
            reserve=[each for each in self.reserve if not each.ignores_binding(pod)],
            permit=[each for each in self.permit if not each.ignores_binding(pod)],
            pre_bind=[each for each in self.pre_bind if not each.ignores_binding(pod)],
        )
