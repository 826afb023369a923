"""Where pods wait for their turn."""

from scheduler_core.queue.entry import QUEUES, Lane, QueuedPod, SavedEntry, Transition
from scheduler_core.queue.events import ClusterEvent, Event
from scheduler_core.queue.queue import SchedulingQueue

__all__ = ["QUEUES", "ClusterEvent", "Event", "Lane", "QueuedPod", "SavedEntry", "SchedulingQueue", "Transition"]
