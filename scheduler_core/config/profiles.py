"""From the profiles as written to the profiles in force."""

from scheduler_core.config.arg_rules import default_args, load_args
from scheduler_core.config.checks import check_distinct, check_range
from scheduler_core.config.decoding import decode, refusal, suggestion
from scheduler_core.config.defaults import DEFAULT_PLUGINS, merged
from scheduler_core.config.model import PLUGIN_SETS, PluginSet, Profile
from scheduler_core.config.schema import Configuration, PluginLists, WrittenProfile

DEFAULT_SCHEDULER_NAME = "default-scheduler"


def load_profiles(configuration: Configuration, version: str) -> tuple[Profile, ...]:
    written = configuration.profiles or (WrittenProfile(),)
    profiles = []
    for index, each in enumerate(written):
        field = f"profiles[{index}]"
        name = DEFAULT_SCHEDULER_NAME if each.scheduler_name is None and len(written) == 1 else each.scheduler_name
        if not name:
            raise refusal(f"{field}.schedulerName", "required")
        percentage = each.percentage_of_nodes_to_score
        check_range(percentage, f"{field}.percentageOfNodesToScore", 0, 100)
        if percentage is None:
            percentage = configuration.percentage_of_nodes_to_score
        check_distinct((entry.name for entry in each.plugin_config), f"{field}.pluginConfig")
        args = {
            entry.name: load_args(entry.name, entry.args, f"{field}.pluginConfig[{number}].args")
            for number, entry in enumerate(each.plugin_config)
        }
        profiles.append(Profile(name, percentage, _plugins(each, version, f"{field}.plugins"), default_args() | args))
    check_distinct((profile.scheduler_name for profile in profiles), "profiles")
    return tuple(profiles)


def _plugins(profile: WrittenProfile, version: str, field: str) -> dict[str, PluginSet]:
    for point in profile.plugins:
        if point not in PLUGIN_SETS:
            raise refusal(f"{field}.{point[:80]}", "unknown extension point" + suggestion(point, list(PLUGIN_SETS)))
    own = {
        point: decode(lists, PluginLists, f"{field}.{point}")
        for point, lists in profile.plugins.items()
        if lists is not None
    }
    defaults = DEFAULT_PLUGINS[version]
    return {point: merged(defaults.get(point, ()), own.get(point, PluginLists())) for point in PLUGIN_SETS}
