"""The names under which ksched acts in a real cluster."""

import re

from msgspec.structs import replace

from scheduler_core.config.model import Config
from scheduler_core.config.schema import GROUP, KIND
from scheduler_core.errors import InputError
from scheduler_core.objects.pod import DEFAULT_SCHEDULER

# Added to a stored document, so that whoever loads it gets the same profiles. A Policy has no field for a name.
SCHEDULER_NAME = "ksched/schedulerName"
OWN_NAME = "ksched"

_KUBE_SCHEDULER_LEASE = "kube-scheduler"
_NAME = re.compile(r"(?=.{1,63}\Z)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")


def named(config: Config, name: str) -> Config:
    """With a profile of this name: one that has it already, or else the default or the only one, renamed."""
    names = [profile.scheduler_name for profile in config.profiles]
    if not name or name in names:
        return config
    if not _NAME.fullmatch(name):
        raise InputError(f"the scheduler name {name!r} must be up to 63 lowercase letters, digits, hyphens and dots")
    if len(names) > 1 and DEFAULT_SCHEDULER not in names:
        raise InputError(f"no profile is named {name}; the configuration has {', '.join(names)}")
    old = DEFAULT_SCHEDULER if len(names) > 1 else names[0]
    profiles = [replace(each, scheduler_name=name) if each.scheduler_name == old else each for each in config.profiles]
    document = config.document or {"apiVersion": f"{GROUP}/v1", "kind": KIND}
    return replace(config, profiles=tuple(profiles), document=document | {SCHEDULER_NAME: name})


def named_to_schedule(config: Config, name: str, *, replace_default: bool) -> Config:
    """With no name given, a profile that would be the default scheduler becomes `ksched`."""
    config = named(config, name or (OWN_NAME if _is_default(config) and not replace_default else ""))
    if _is_default(config) and not replace_default:
        raise InputError(
            f"two schedulers named {DEFAULT_SCHEDULER} would race for the same pods. Choose another name, or stop "
            "kube-scheduler and add --replace-default-scheduler"
        )
    return config


def lease_name(config: Config) -> str:
    """kube-scheduler's own Lease is shared only together with its name, so that then just one of the two works."""
    written = config.process.leader_election.resource_name or _KUBE_SCHEDULER_LEASE
    return written if written != _KUBE_SCHEDULER_LEASE or _is_default(config) else config.profiles[0].scheduler_name


def _is_default(config: Config) -> bool:
    return any(profile.scheduler_name == DEFAULT_SCHEDULER for profile in config.profiles)
