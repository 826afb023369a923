"""Tries preemption on many nodes at once: take away every lesser pod, then put back as many as leave room."""

from collections import Counter
from itertools import pairwise

import numpy as np

from scheduler_core.arrays import Ints
from scheduler_core.cache import PodInfo, Snapshot, Trial
from scheduler_core.framework import FitFailure
from scheduler_core.plugins.preemption.budgets import Budgets
from scheduler_core.records import Candidate, Filtering, Resident
from scheduler_core.records.filtering import unopposed

NO_VICTIMS = "No preemption victims found for incoming pod"


class DryRun:
    def __init__(self, pod: PodInfo, failure: FitFailure, snapshot: Snapshot, budgets: Budgets) -> None:
        self._retry = failure.retry
        self._snapshot = snapshot
        self._budgets = budgets
        self._lesser = (snapshot.table.placed & (snapshot.table.priority < pod.priority)).nonzero()[0]

    def clear(self, rows: Ints) -> tuple[Ints, Counter[str]]:
        """The rows where the pod fits once all lesser pods are gone, and the reasons of the others."""
        occupied = np.bincount(self._snapshot.table.row[self._lesser], minlength=len(self._snapshot))[rows] > 0
        tried = rows[occupied]
        objections = self._retry(tried, Trial.on(self._snapshot, tried, self._lesser, -1)) if len(tried) else []
        filtering = Filtering(tried, objections)
        return filtering.feasible, filtering.reasons() + Counter({NO_VICTIMS: len(rows) - len(tried)})

    def reprieve(self, rows: Ints) -> list[Candidate]:
        """Round n puts back the nth pod of every node. Those that would break a budget get their chance first."""
        table, trial = self._snapshot.table, Trial.on(self._snapshot, rows, self._lesser, -1)
        by_name = np.array([table.pods[slot].key for slot in trial.slots.tolist()])  # So that a run can be repeated.
        order = np.lexsort((by_name, table.start_time[trial.slots], -table.priority[trial.slots], trial.at))
        trial = Trial(trial.slots[order], trial.at[order], -1)
        pods = [table.pods[slot] for slot in trial.slots.tolist()]
        edges = np.searchsorted(trial.at, np.arange(len(rows) + 1))
        spans = list(pairwise(edges.tolist()))

        broken: list[tuple[str, ...]] = [()] * len(pods)
        if self._budgets:
            broken = [names for start, end in spans for names in self._budgets.broken_by(pods[start:end])]
        turns = np.lexsort((np.array([not names for names in broken]), trial.at))
        sizes = np.diff(edges)
        for turn in range(int(sizes.max())):
            returning = turns[edges[:-1][sizes > turn] + turn]
            trial.sign[returning] = 0
            fits = unopposed(self._retry(rows, trial), len(rows))
            trial.sign[returning[~fits[trial.at[returning]]]] = -1

        candidates, goes = [], (trial.sign < 0).tolist()
        for row, (start, end) in zip(rows.tolist(), spans, strict=True):
            candidate = Candidate(self._snapshot.names[row], [], [], 0)
            for pod, names, going in zip(pods[start:end], broken[start:end], goes[start:end], strict=True):
                resident = Resident(pod.key, pod.priority, pod.start_time, names)
                (candidate.victims if going else candidate.reprieved).append(resident)
                candidate.violations += bool(going and names)
            if candidate.victims:
                candidates.append(candidate)
        return candidates
