"""Plugins of a user's own: classes that an installed package names in the entry point group `ksched.plugins`."""

import inspect
from collections.abc import Iterable
from importlib.metadata import EntryPoint, entry_points

from scheduler_core.errors import InputError
from scheduler_core.framework import Plugin
from scheduler_core.framework.runtime import Registry

GROUP = "ksched.plugins"


def installed_plugins(names: Iterable[str]) -> Registry:
    """Those of the names that some package offers. No other package's code is run."""
    offered, found = entry_points(group=GROUP), {}
    for name in names:
        entries = list(offered.select(name=name))
        if len(entries) > 1:
            raise InputError(f"the plugin {name} is offered by {' and '.join(map(_origin, entries))}; uninstall one")
        if entries:
            found[name] = _load(entries[0])
    return found


def _load(entry: EntryPoint) -> type[Plugin]:
    def refusal(cause: str) -> InputError:
        return InputError(f"the plugin {entry.name} of {_origin(entry)} {cause}")

    try:
        plugin = entry.load()
    except Exception as error:
        raise refusal(f"cannot be imported: {type(error).__name__}: {error}") from error
    if not (isinstance(plugin, type) and issubclass(plugin, Plugin)):
        raise refusal("must be a class that inherits from an extension point of scheduler_core.framework")
    if inspect.isabstract(plugin):
        raise refusal(f"must define {', '.join(sorted(plugin.__abstractmethods__))}")
    if plugin.name != entry.name:
        raise refusal(f"calls itself {plugin.name}; give the class and the entry point one name")
    return plugin


def _origin(entry: EntryPoint) -> str:
    return f"the package {entry.dist.name} ({entry.value})" if entry.dist else entry.value
