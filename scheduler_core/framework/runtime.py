"""Each profile's plugins, made and put in order at each extension point."""

from collections.abc import Mapping
from typing import TypeVar, cast

from scheduler_core.cache import PodInfo
from scheduler_core.config import Config, Profile
from scheduler_core.errors import InputError
from scheduler_core.framework import interface
from scheduler_core.framework.explanation import Explanation
from scheduler_core.framework.gangs import Gang, GangPlugin
from scheduler_core.framework.guards import explanation_of, listener_for
from scheduler_core.framework.handle import Handle
from scheduler_core.framework.interface import Plugin
from scheduler_core.framework.steps import Steps
from scheduler_core.objects.pod import Pod
from scheduler_core.queue import QueuedPod
from scheduler_core.queue.hint_index import Listener
from scheduler_core.records import Reason

P = TypeVar("P", bound=Plugin)

Registry = Mapping[str, type[Plugin]]


class Framework:
    def __init__(self, profile: Profile, registry: Registry, handle: Handle) -> None:
        self.profile = profile
        self.name, self.release = profile.scheduler_name, handle.release
        names = profile.plugin_names
        if missing := [name for name in names if name not in registry]:
            raise self._refusal(f"ksched has no plugin named {', '.join(missing)}")
        self.plugins = {name: self._make(name, registry[name], handle) for name in names}

        # mypy takes an abstract class for one that is about to be instantiated.
        self.pre_enqueue = self._at("preEnqueue", interface.PreEnqueuePlugin)
        self.queue_sort = self._at("queueSort", interface.QueueSortPlugin)  # type: ignore[type-abstract]
        self.pre_filter = self._at("preFilter", interface.PreFilterPlugin)
        self.filter = self._at("filter", interface.FilterPlugin)  # type: ignore[type-abstract]
        self.post_filter = self._at("postFilter", interface.PostFilterPlugin)  # type: ignore[type-abstract]
        self.pre_score = self._at("preScore", interface.PreScorePlugin)
        self.score = self._at("score", interface.ScorePlugin)  # type: ignore[type-abstract]
        self.reserve = self._at("reserve", interface.ReservePlugin)  # type: ignore[type-abstract]
        self.permit = self._at("permit", interface.PermitPlugin)  # type: ignore[type-abstract]
        self.pre_bind = self._at("preBind", interface.PreBindPlugin)  # type: ignore[type-abstract]
        self.bind = self._at("bind", interface.BindPlugin)  # type: ignore[type-abstract]
        self.post_bind = self._at("postBind", interface.PostBindPlugin)  # type: ignore[type-abstract]
        self.gang_plugins = [plugin for plugin in self.permit if isinstance(plugin, GangPlugin)]
        if len(self.queue_sort) != 1:
            raise self._refusal(f"exactly one queueSort plugin is needed, and {len(self.queue_sort)} are enabled")
        if not self.bind:
            raise self._refusal("at least one bind plugin is needed")

        self.steps = Steps(
            [each for each in self.pre_filter if type(each).pre_filter is not interface.PreFilterPlugin.pre_filter],
            [each for each in self.pre_score if type(each).pre_score is not interface.PreScorePlugin.pre_score],
            self.reserve,
            self.permit,
            self.pre_bind,
        )
        entries = (*profile.plugins["multiPoint"].enabled, *profile.plugins["score"].enabled)
        self.weights = {entry.name: entry.weight or 1 for entry in entries}
        self.hints = {name: plugin.hints() for name, plugin in self.plugins.items()}
        self.extenders = handle.extenders
        if self.extenders:
            self.bind.insert(0, cast("interface.BindPlugin", self.extenders))
            self.hints |= dict.fromkeys(self.extenders.filters)  # An extender has no hints, so any event may help.
        # Whether anything would choose among several feasible nodes.
        self.compares_nodes = bool(self.score or (self.extenders and self.extenders.filters))

    def gang_of(self, pod: Pod) -> tuple[GangPlugin, Gang] | None:
        for plugin in self.gang_plugins:
            if plugin.gangs and (gang := plugin.gang_of(pod)):
                return plugin, gang
        return None

    def explanation(self, plugin: str) -> Explanation:
        return explanation_of(self.plugins.get(plugin))

    def _make(self, name: str, kind: type[Plugin], handle: Handle) -> Plugin:
        try:
            return kind(self.profile.args.get(name), handle)
        except Exception as error:
            raise self._refusal(f"the plugin {name} cannot start: {type(error).__name__}: {error}") from error

    def _at(self, point: str, kind: type[P]) -> list[P]:
        """Plugins listed both here and under multiPoint, then the rest of multiPoint, then the rest of those here."""
        here = self._enabled(point)
        for name in here:
            if not isinstance(self.plugins[name], kind):
                raise self._refusal(f"the plugin {name} does not extend {point}")
        disabled = self.profile.plugins[point].disabled
        shared = [] if "*" in disabled else [name for name in self._enabled("multiPoint") if name not in disabled]
        order = dict.fromkeys([*(name for name in here if name in shared), *shared, *here])
        return [plugin for name in order if isinstance(plugin := self.plugins[name], kind)]

    def _enabled(self, point: str) -> list[str]:
        names = [entry.name for entry in self.profile.plugins[point].enabled]
        if twice := [name for name in names if names.count(name) > 1]:
            raise self._refusal(f"the plugin {twice[0]} is enabled twice at {point}")
        return names

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"profile {self.name}: {cause}")


class Profiles:
    def __init__(self, config: Config, registry: Registry, handle: Handle) -> None:
        self.by_name = {profile.scheduler_name: Framework(profile, registry, handle) for profile in config.profiles}
        sorters = {framework.queue_sort[0].name: framework.queue_sort[0] for framework in self.by_name.values()}
        if len(sorters) > 1:
            raise InputError(f"all profiles share one queue, but they sort it by {' and '.join(sorters)}")
        self.sort_key = sorters.popitem()[1].sort_key
        self.gangs = [plugin.gangs for framework in self.by_name.values() for plugin in framework.gang_plugins]
        self._listeners = {
            framework.name: {
                name: listener_for(name, framework.plugins.get(name), hints) for name, hints in framework.hints.items()
            }
            for framework in self.by_name.values()
        }

    def of(self, pod: PodInfo) -> Framework | None:
        return self.by_name.get(pod.pod.spec.scheduler_name)

    def gang_of(self, pod: Pod) -> tuple[GangPlugin, Gang] | None:
        framework = self.by_name.get(pod.spec.scheduler_name)
        return framework.gang_of(pod) if framework else None

    def gate(self, pod: PodInfo) -> tuple[str, Reason] | None:
        """The plugin that keeps the pod out of the queue, and why."""
        framework = self.of(pod)
        for plugin in framework.pre_enqueue if framework else ():
            try:
                if rejection := plugin.pre_enqueue(pod):
                    return plugin.name, Reason.given(rejection.reason)
            except Exception as error:
                return plugin.name, Reason.given(f"{plugin.name} failed: {error!r}")
        return None

    def listeners(self, entry: QueuedPod) -> list[Listener]:
        """The plugins that rejected the pod, which alone can wake it."""
        known = self._listeners.get(entry.pod.pod.spec.scheduler_name, {})
        return [known[name] for name in entry.rejectors if name in known]
