"""The scheduler's configuration: from a document of any supported version to one defaulted, validated `Config`."""

from scheduler_core.config.loading import load_config
from scheduler_core.config.model import EXTENSION_POINTS, Config, Extender, PluginEntry, PluginSet, Profile

__all__ = ["EXTENSION_POINTS", "Config", "Extender", "PluginEntry", "PluginSet", "Profile", "load_config"]
