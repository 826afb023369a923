"""Builders for configuration documents, and v1 documents that kube-scheduler 1.34 takes or refuses."""

GROUP = "kubescheduler.config.k8s.io"


def configuration(version="v1", **fields):
    return {"apiVersion": f"{GROUP}/{version}", "kind": "KubeSchedulerConfiguration", **fields}


def policy(**fields):
    return {"apiVersion": "v1", "kind": "Policy", **fields}


def named(*names, **weights):
    return [{"name": name} for name in names] + [{"name": name, "weight": weight} for name, weight in weights.items()]


def with_plugins(version="v1", **points):
    return configuration(version, profiles=[{"plugins": points}])


def with_args(plugin, **args):
    return configuration(profiles=[{"pluginConfig": [{"name": plugin, "args": args}]}])


def with_extenders(*extenders, **fields):
    # The name is reserved, and so leads nowhere.
    return configuration(extenders=[{"urlPrefix": "http://extender.invalid", **each} for each in extenders], **fields)


def ratio(*points):
    shape = [{"utilization": utilization, "score": score} for utilization, score in points]
    strategy = {"type": "RequestedToCapacityRatio", "requestedToCapacityRatio": {"shape": shape}}
    return with_args("NodeResourcesFit", scoringStrategy=strategy)


def required_affinity(*terms):
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": list(terms)}}
    return with_args("NodeAffinity", addedAffinity=required)


def spread(*changes, defaulting="List"):
    constraint = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
    constraints = [constraint | change for change in changes]
    return with_args("PodTopologySpread", defaultingType=defaulting, defaultConstraints=constraints)


GPU = {"name": "example.com/gpu", "ignoredByScheduler": True}

ACCEPTED = {
    "bare": configuration(),
    "nulls": configuration(profiles=[{"plugins": {"score": None}, "pluginConfig": None}], extenders=None),
    "process settings": configuration(parallelism=2, enableProfiling=False, clientConnection={"qps": 7.5, "burst": 9}),
    "no election, old lock": configuration(leaderElection={"leaderElect": False, "resourceLock": "endpoints"}),
    "zero lease means the default": configuration(leaderElection={"leaseDuration": "0s"}),
    "backoff": configuration(podInitialBackoffSeconds=3, podMaxBackoffSeconds=3),
    "percentages": configuration(
        percentageOfNodesToScore=30,
        profiles=[{"schedulerName": "a"}, {"schedulerName": "b", "percentageOfNodesToScore": 0}],
    ),
    "own scorers": with_plugins(score={"disabled": named("*"), "enabled": named(ImageLocality=4)}),
    "a default moved to the end": with_plugins(
        multiPoint={"disabled": named("NodeName"), "enabled": named("NodeName")}
    ),
    "own multiPoint": with_plugins(
        multiPoint={"disabled": named("*"), "enabled": named("PrioritySort", "DefaultBinder")}
    ),
    "ratio": ratio((0, 0), (100, 10)),
    "ignored resources": with_args("NodeResourcesFit", ignoredResources=["a.io/b"], ignoredResourceGroups=["c.io"]),
    "typed arguments": with_args("InterPodAffinity", kind="InterPodAffinityArgs", hardPodAffinityWeight=0),
    "added affinity": required_affinity({"matchExpressions": [{"key": "cores", "operator": "Gt", "values": ["8"]}]}),
    "added affinity without terms": required_affinity(),
    "default constraints": spread({}, {"whenUnsatisfiable": "ScheduleAnyway"}),
    "blank defaulting type": with_args("PodTopologySpread", defaultingType=""),
    "only a number of candidates": with_args("DefaultPreemption", minCandidateNodesPercentage=0),
    "no wait for volumes": with_args("VolumeBinding", bindTimeoutSeconds=0),
    "arguments of a plugin that is off": with_args("Elsewhere", anything=[1]),
    "extender": with_extenders(
        {"prioritizeVerb": "p", "weight": 2, "httpTimeout": "1m0.5s", "managedResources": [GPU]}
    ),
}

REFUSED = {
    "apiVersion: 'kubescheduler.config.k8s.io/v1alpha1' is not supported": configuration("v1alpha1"),
    "profile: unknown field; did you mean profiles?": configuration(profile=[]),
    "healthzBindAddress: unknown field in v1": configuration(healthzBindAddress=""),
    "score.enabled[0].name: 'NodeAffinity ' is not a plugin's name": with_plugins(
        score={"enabled": named("NodeAffinity ")}
    ),
    "parallelism: must be between 1 and": configuration(parallelism=0),
    "parallelism: must be a whole number, not a string": configuration(parallelism="4"),
    "percentageOfNodesToScore: must be between 0 and 100, not 101": configuration(percentageOfNodesToScore=101),
    "podInitialBackoffSeconds: must be at least 1": configuration(podInitialBackoffSeconds=0),
    "podMaxBackoffSeconds: must be at least 11, not 10": configuration(podInitialBackoffSeconds=11),
    "podMaxBackoffSeconds: out of range": configuration(podMaxBackoffSeconds=2**63),
    "clientConnection.burst: must be between 0": configuration(clientConnection={"burst": -1}),
    "leaseDuration: must be longer than renewDeadline": configuration(leaderElection={"leaseDuration": "10s"}),
    "retryPeriod: must not be negative": configuration(leaderElection={"retryPeriod": "-1s"}),
    "resourceLock: must be leases": configuration(leaderElection={"resourceLock": "endpoints"}),
    "profiles[1].schedulerName: required": configuration(profiles=[{"schedulerName": "a"}, {}]),
    "profiles[1]: 'a' is listed twice": configuration(profiles=[{"schedulerName": "a"}] * 2),
    "profiles[1].plugins.queueSort: must be the same": configuration(
        profiles=[
            {"schedulerName": "a"},
            {"schedulerName": "b", "plugins": {"queueSort": {"enabled": named("PrioritySort")}}},
        ]
    ),
    "plugins.multipoint: unknown extension point; did you mean multiPoint?": with_plugins(multipoint={}),
    "score.enabled[0].name: required": with_plugins(score={"enabled": [{"weight": 1}]}),
    "score.enabled[0]: must be a mapping, not a string": with_plugins(score={"enabled": ["ImageLocality"]}),
    "score.enabled[0].weight: must be between 0": with_plugins(score={"enabled": named(ImageLocality=-1)}),
    "score.enabled[1]: 'ImageLocality' is listed twice": with_plugins(score={"enabled": named("ImageLocality") * 2}),
    "pluginConfig[1]: 'NodeAffinity' is listed twice": configuration(
        profiles=[{"pluginConfig": named("NodeAffinity") * 2}]
    ),
    "args.kind: must be NodeAffinityArgs": with_args("NodeAffinity", kind="VolumeBindingArgs"),
    "args.scoringStrategy.type: required": with_args("NodeResourcesFit", scoringStrategy={}),
    "type: 'Most' is not one of LeastAllocated": with_args("NodeResourcesFit", scoringStrategy={"type": "Most"}),
    "requestedToCapacityRatio: required": with_args(
        "NodeResourcesFit", scoringStrategy={"type": "RequestedToCapacityRatio"}
    ),
    "resources[0].weight: must be between 1 and 100": with_args(
        "NodeResourcesFit", scoringStrategy={"type": "MostAllocated", "resources": named(cpu=101)}
    ),
    "shape: needs at least one point": ratio(),
    "shape[0].score: must be between 0 and 10": ratio((0, 100)),
    "shape[1].utilization: must be greater": ratio((50, 1), (50, 2)),
    "ignoredResources[0]: 'a b' is not a valid name": with_args("NodeResourcesFit", ignoredResources=["a b"]),
    "ignoredResourceGroups[0]: a group is": with_args("NodeResourcesFit", ignoredResourceGroups=["a.io/b"]),
    "resources[0].weight: must be 1, not 2": with_args("NodeResourcesBalancedAllocation", resources=named(cpu=2)),
    "resources[1]: 'cpu' is listed twice": with_args("NodeResourcesBalancedAllocation", resources=named("cpu") * 2),
    "values: required with the operator In": required_affinity({"matchExpressions": [{"key": "a", "operator": "In"}]}),
    "values: must be one whole number": required_affinity(
        {"matchExpressions": [{"key": "a", "operator": "Gt", "values": ["x"]}]}
    ),
    "matchFields[0]: must have the operator In": required_affinity(
        {"matchFields": [{"key": "metadata.name", "operator": "Exists"}]}
    ),
    "nodeSelectorTerms[0].matchLabels: unknown field": required_affinity({"matchLabels": {}}),
    "cannot both be 0": with_args("DefaultPreemption", minCandidateNodesPercentage=0, minCandidateNodesAbsolute=0),
    "hardPodAffinityWeight: must be between 0 and 100": with_args("InterPodAffinity", hardPodAffinityWeight=101),
    "defaultingType: must be List": spread({}, defaulting="System"),
    "maxSkew: must be between 1": spread({"maxSkew": 0}),
    "labelSelector: not allowed": spread({"labelSelector": {}}),
    "'zone with DoNotSchedule' is listed twice": spread({}, {"maxSkew": 2}),
    "bindTimeoutSeconds: must be at least 0": with_args("VolumeBinding", bindTimeoutSeconds=-1),
    "filterTimeout: must not be negative": with_args("DynamicResources", filterTimeout="-1s"),
    "enableHttps: unknown field; did you mean enableHTTPS?": with_extenders({"enableHttps": True}),
    "httpTimeout: '5' is not a duration": with_extenders({"httpTimeout": "5"}),
    "extenders[0].weight: must be between 1": with_extenders({"prioritizeVerb": "p"}),
    "only one extender may have a bindVerb": with_extenders({"bindVerb": "b"}, {"bindVerb": "b"}),
    "'cpu' is not an extended resource": with_extenders({"managedResources": named("cpu")}),
    "extenders[1].managedResources[0].name: 'example.com/gpu' is listed twice": with_extenders(
        {"managedResources": [GPU]}, {"managedResources": [GPU]}
    ),
}
