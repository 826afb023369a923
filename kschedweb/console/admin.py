"""Django looks here for what to register."""

from kschedweb.console import activity, clusters, history, objects, people

__all__ = ["activity", "clusters", "history", "objects", "people"]
