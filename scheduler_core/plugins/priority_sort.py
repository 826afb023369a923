"""PrioritySort: the highest priority first, then the pod that has been in the queue longest since it last failed."""

from scheduler_core.framework import QueueSortPlugin
from scheduler_core.queue import QueuedPod
from scheduler_core.queue.heap import SortKey


class PrioritySort(QueueSortPlugin):
    def sort_key(self, entry: QueuedPod) -> SortKey:
        return -entry.pod.priority, entry.timestamp, entry.sequence
