"""A KubeSchedulerConfiguration as it is written."""

from typing import Any

from msgspec import field

from scheduler_core.config.model import ManagedResource, PluginEntry, TLSConfig
from scheduler_core.config.process import ProcessSettings
from scheduler_core.objects.meta import Part

GROUP = "kubescheduler.config.k8s.io"
KIND = "KubeSchedulerConfiguration"


class PluginLists(Part):
    enabled: tuple[PluginEntry, ...] = ()
    disabled: tuple[PluginEntry, ...] = ()


class PluginConfig(Part):
    name: str
    args: dict[str, Any] = field(default_factory=dict)


class WrittenProfile(Part):
    scheduler_name: str | None = None
    percentage_of_nodes_to_score: int | None = None
    plugins: dict[str, Any] = field(default_factory=dict)
    plugin_config: tuple[PluginConfig, ...] = ()


class WrittenExtender(Part):
    url_prefix: str = ""
    filter_verb: str = ""
    prioritize_verb: str = ""
    preempt_verb: str = ""
    bind_verb: str = ""
    weight: int = 0
    enable_https: bool = field(default=False, name="enableHTTPS")
    tls_config: TLSConfig | None = None
    http_timeout: str = "0s"
    node_cache_capable: bool = False
    managed_resources: tuple[ManagedResource, ...] = ()
    ignorable: bool = False


class Configuration(ProcessSettings):
    api_version: str = ""
    kind: str = ""
    percentage_of_nodes_to_score: int = 0
    pod_initial_backoff_seconds: int = 1
    pod_max_backoff_seconds: int = 10
    profiles: tuple[WrittenProfile, ...] = ()
    extenders: tuple[WrittenExtender, ...] = ()
    # Only in v1beta2.
    healthz_bind_address: str | None = None
    metrics_bind_address: str | None = None
