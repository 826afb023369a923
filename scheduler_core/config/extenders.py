"""Extenders, and the resources that they take over from NodeResourcesFit."""

from collections.abc import Sequence

from msgspec.structs import asdict, replace

from scheduler_core.config.checks import check_qualified_name, check_range, parse_duration
from scheduler_core.config.decoding import quoted, refusal
from scheduler_core.config.model import Extender, Profile
from scheduler_core.config.schema import WrittenExtender

_DEFAULT_TIMEOUT = 5.0


def load_extenders(written: Sequence[WrittenExtender]) -> tuple[Extender, ...]:
    if sum(bool(each.bind_verb) for each in written) > 1:
        raise refusal("extenders", "only one extender may have a bindVerb")
    extenders, managed = [], set[str]()
    for index, each in enumerate(written):
        field = f"extenders[{index}]"
        if each.prioritize_verb:
            check_range(each.weight, f"{field}.weight", 1)
        for number, resource in enumerate(each.managed_resources):
            here = f"{field}.managedResources[{number}].name"
            _check_extended_resource(resource.name, here)
            if resource.name in managed:
                raise refusal(here, f"{quoted(resource.name)} is listed twice")
            managed.add(resource.name)
        timeout = parse_duration(each.http_timeout, f"{field}.httpTimeout")
        extenders.append(Extender(**asdict(each) | {"http_timeout": timeout if timeout > 0 else _DEFAULT_TIMEOUT}))
    return tuple(extenders)


def _check_extended_resource(name: str, field: str) -> None:
    check_qualified_name(name, field)
    if "/" not in name or "kubernetes.io/" in name or name.startswith("requests."):
        raise refusal(field, f"{quoted(name)} is not an extended resource, such as example.com/gpu")


def leaving_resources_to(extenders: Sequence[Extender], profile: Profile) -> Profile:
    left = [each.name for extender in extenders for each in extender.managed_resources if each.ignored_by_scheduler]
    if not left:
        return profile
    fit = profile.args["NodeResourcesFit"]
    fit = replace(fit, ignored_resources=tuple(dict.fromkeys((*fit.ignored_resources, *left))))
    return replace(profile, args=profile.args | {"NodeResourcesFit": fit})
