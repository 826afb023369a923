"""Going on without some plugins, or without the extenders."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from scheduler_core.config.model import Config, PluginEntry, PluginSet, Profile
from scheduler_core.config.schema import GROUP, KIND

# A field that ksched adds to a document. It lets the rest be stored as it was written, whatever its kind.
DROPPED_PLUGINS = "ksched/withoutPlugins"

_INDISPENSABLE = {"queueSort": "PrioritySort", "bind": "DefaultBinder"}


def without_plugins(config: Config, names: Iterable[str]) -> Config:
    """Where a dropped plugin was the only one to sort the queue or to bind, the default one steps in."""
    enabled = {name for profile in config.profiles for name in profile.plugin_names}
    dropped = [name for name in dict.fromkeys(names) if name in enabled]
    if not dropped:
        return config
    document = config.document or {"apiVersion": f"{GROUP}/v1", "kind": KIND}
    warnings = [f"going on without the plugin {name}: decisions may differ from your scheduler's" for name in dropped]
    return replace(
        config,
        profiles=tuple(_without(profile, dropped) for profile in config.profiles),
        warnings=(*config.warnings, *warnings),
        document=document | {DROPPED_PLUGINS: [*document.get(DROPPED_PLUGINS, ()), *dropped]},
    )


def without_extenders(config: Config) -> Config:
    """They only lose their verbs, so that NodeResourcesFit still leaves alone the resources that they manage."""
    if config.document is None or not any(extender.verbs for extender in config.extenders):
        return config
    written = [
        {key: value for key, value in each.items() if not key.lower().endswith("verb")}
        for each in config.document["extenders"]
    ]
    mute = {"filter_verb": "", "prioritize_verb": "", "preempt_verb": "", "bind_verb": ""}
    return replace(
        config,
        extenders=tuple(replace(extender, **mute) for extender in config.extenders),
        warnings=(*config.warnings, "going on without the extenders: decisions may differ from your scheduler's"),
        document=config.document | {"extenders": written},
    )


def _without(profile: Profile, dropped: Collection[str]) -> Profile:
    plugins = {
        point: replace(before, enabled=tuple(entry for entry in before.enabled if entry.name not in dropped))
        for point, before in profile.plugins.items()
    }
    for point, default in _INDISPENSABLE.items():
        touched = any(plugins[each] != profile.plugins[each] for each in (point, "multiPoint"))
        if touched and not plugins[point].enabled and not _comes_from_multi_point(default, point, plugins):
            plugins[point] = replace(plugins[point], enabled=(PluginEntry(default),))
    args = {name: args for name, args in profile.args.items() if not (name in dropped and isinstance(args, dict))}
    return replace(profile, plugins=plugins, args=args)


def _comes_from_multi_point(name: str, point: str, plugins: dict[str, PluginSet]) -> bool:
    listed = any(entry.name == name for entry in plugins["multiPoint"].enabled)
    return listed and not {"*", name} & set(plugins[point].disabled)
