"""From a document to a Config."""

from collections.abc import Mapping
from typing import Any

from scheduler_core.config.checks import check_range
from scheduler_core.config.decoding import decode, quoted, refusal
from scheduler_core.config.defaults import DEFAULT_PLUGINS
from scheduler_core.config.extenders import leaving_resources_to, load_extenders
from scheduler_core.config.model import Config
from scheduler_core.config.profiles import load_profiles
from scheduler_core.config.schema import Configuration

_GROUP = "kubescheduler.config.k8s.io"
_KIND = "KubeSchedulerConfiguration"


def load_config(document: Mapping[str, Any] | None) -> Config:
    """None gives the defaults."""
    stored = None if document is None else dict(document)
    written = decode({"apiVersion": f"{_GROUP}/v1", "kind": _KIND} if stored is None else stored, Configuration)
    version = written.api_version.removeprefix(f"{_GROUP}/")
    if version not in DEFAULT_PLUGINS:
        raise refusal("apiVersion", f"{quoted(written.api_version)} is not supported")
    check_range(written.percentage_of_nodes_to_score, "percentageOfNodesToScore", 0, 100)
    check_range(written.pod_initial_backoff_seconds, "podInitialBackoffSeconds", 1)
    check_range(written.pod_max_backoff_seconds, "podMaxBackoffSeconds", written.pod_initial_backoff_seconds)
    extenders = load_extenders(written.extenders)
    profiles = tuple(leaving_resources_to(extenders, profile) for profile in load_profiles(written, version))
    return Config(
        profiles, written.pod_initial_backoff_seconds, written.pod_max_backoff_seconds, extenders, document=stored
    )
