"""A class for each extension point. A plugin inherits from those that it extends.

Filter and Score see all their nodes at once, as a `NodeView`, and answer with an array.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import Any, ClassVar

from scheduler_core.arrays import Scores
from scheduler_core.cache import NodeView, PodInfo
from scheduler_core.framework.explanation import Explanation
from scheduler_core.framework.handle import Handle
from scheduler_core.framework.results import CycleState, FitFailure, PostFilterResult, Rejection, Skip, Verdicts, Wait
from scheduler_core.queue import QueuedPod
from scheduler_core.queue.events import Hint
from scheduler_core.queue.heap import SortKey

# The methods that let a cycle skip work, each with the methods that it speaks for.
_CLAIMS = {
    "filters_replicas_alike": ("pre_filter", "filter"),
    "filters_each_node_alone": ("pre_filter", "filter"),
    "scores_replicas_alike": ("pre_score", "score", "normalize"),
    "prepares_replicas_alike": ("pre_filter", "pre_score"),
    "scored_totals": ("score", "normalize"),
    "ignores_binding": ("reserve", "permit", "pre_bind"),
}


def _first_with(kind: type, *names: str) -> type:
    return next(each for each in kind.__mro__ if any(name in each.__dict__ for name in names))


class Plugin(Explanation, ABC):
    """Each profile that enables a plugin has an instance of its own."""

    name: ClassVar[str]  # The class's name, unless it sets another.

    def __init_subclass__(cls) -> None:
        cls.name = cls.__dict__.get("name", cls.__name__)
        # What a class says of its own methods does not hold for those that a subclass puts in their place.
        for claim, methods in _CLAIMS.items():
            if not _first_with(cls, claim, *methods).__dict__.get(claim):
                setattr(cls, claim, getattr(Plugin, claim))

    def __init__(self, args: Any, handle: Handle) -> None:
        self.args = args
        self.handle = handle

    def hints(self) -> Mapping[str, Hint] | None:
        """The events that may help a pod that this plugin rejected. With None, any event may."""
        return None

    def equivalence_key(self, pod: PodInfo) -> Hashable:
        """All that the hints read of a waiting pod. They are asked once for all pods that are alike."""
        return pod.key

    def filters_replicas_alike(self, pod: PodInfo) -> bool:
        """Whether the answers of `pre_filter` and `filter` may be used again for like pods.

        If so, they read only what `cycle.replicas.placement_key` holds of the pod, and `filter` also the snapshot's
        categories and derived values. No verdict depends on other nodes, and no `state` is left for later.
        """
        return False

    def filters_each_node_alone(self, pod: PodInfo) -> bool:
        """Whether a node's verdict depends only on it, its pods, and this pod's requests and placement key."""
        return False

    def scores_replicas_alike(self, pod: PodInfo) -> bool:
        """As `filters_replicas_alike`, for `pre_score` and `score`. No raw score depends on other nodes of the view."""
        return False

    def prepares_replicas_alike(self, pod: PodInfo) -> bool:
        """Whether `pre_filter` and `pre_score`, with what they leave in `state`, may stand for the next replica too.

        If so, they read only the pod's spec, requests, namespace, labels and owners, objects other than pods and nodes,
        and the snapshot's derived values and sets of pods. They do not read `nodes`, or the members of a set.
        """
        return False

    def scored_totals(self) -> frozenset[str]:
        """Some resources, if a node's score depends only on its amounts and totals of those, and on the pod's requests.

        The cycle then keeps the score until they change. It must be in range without `normalize`.
        """
        return frozenset()

    def ignores_binding(self, pod: PodInfo) -> bool:
        """Whether Reserve, Permit and PreBind have nothing to do for any pod with this placement key."""
        return False


class PreEnqueuePlugin(Plugin):
    def pre_enqueue(self, pod: PodInfo) -> Rejection | None:
        """A rejection keeps the pod gated."""
        return None


class QueueSortPlugin(Plugin):
    @abstractmethod
    def sort_key(self, entry: QueuedPod) -> SortKey:
        """The lowest key is popped first."""


class PreFilterPlugin(Plugin):
    def pre_filter(self, state: CycleState, pod: PodInfo) -> Skip | Rejection | frozenset[str] | None:
        """SKIP turns off this plugin's filter. A set names the only nodes that are worth examining."""
        return None


class FilterPlugin(Plugin):
    @abstractmethod
    def filter(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Verdicts:
        """Runs again for nominated pods and in preemption, so it reads what depends on pods through `nodes`."""


class PostFilterPlugin(Plugin):
    @abstractmethod
    def post_filter(self, state: CycleState, pod: PodInfo, failure: FitFailure) -> PostFilterResult:
        """The first to nominate a node ends the stage. The cycle, not the plugin, evicts the victims."""


class PreScorePlugin(Plugin):
    def pre_score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Skip | None:
        return None


class ScorePlugin(Plugin):
    stays_in_range: ClassVar[bool] = False  # Whether its arithmetic rules out a bad score, so the cycle need not check.

    @abstractmethod
    def score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Scores: ...

    def normalize(self, state: CycleState, pod: PodInfo, scores: Scores) -> Scores:
        """Must end between 0 and 100, and leave `scores` as they are."""
        return scores


class ReservePlugin(Plugin):
    @abstractmethod
    def reserve(self, state: CycleState, pod: PodInfo, node: str) -> Rejection | None: ...

    @abstractmethod
    def unreserve(self, state: CycleState, pod: PodInfo, node: str) -> None:
        """Runs after any later failure, also where this plugin's `reserve` did not."""

    def reserves_in_trials(self, pod: PodInfo) -> bool:
        """Whether the search for fixes, which places replicas on trial, should call `reserve` and `unreserve`."""
        return False


class PermitPlugin(Plugin):
    @abstractmethod
    def permit(self, state: CycleState, pod: PodInfo, node: str) -> Rejection | Wait | None: ...


class PreBindPlugin(Plugin):
    @abstractmethod
    def pre_bind(self, state: CycleState, pod: PodInfo, node: str) -> Rejection | Wait | None: ...


class BindPlugin(Plugin):
    @abstractmethod
    def bind(self, state: CycleState, pod: PodInfo, node: str) -> Skip | None:
        """SKIP leaves the pod to the next plugin. Otherwise it waits for `Scheduler.binding_done`."""


class PostBindPlugin(Plugin):
    @abstractmethod
    def post_bind(self, state: CycleState, pod: PodInfo, node: str) -> None: ...
