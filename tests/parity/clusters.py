"""Seeded clusters with a little of everything that the default plugins look at."""

from tests.support.builders import HOSTNAME, ZONE, manifest, node, pod

REQUIRED, PREFERRED = (f"{kind}DuringSchedulingIgnoredDuringExecution" for kind in ("required", "preferred"))
ZONES, APPS = ("east", "north", "west"), ("api", "cache", "db", "queue", "web")
IMAGES = {"example.com/app:1": 80 * 2**20, "example.com/model:2": 900 * 2**20}
GPU = "example.com/gpu"
# With a Service, the system's default spreading applies.
SERVICE = manifest("v1", "Service", "web", "default", spec={"selector": {"app": "web"}, "ports": [{"port": 80}]})


def varied_node(random, number):
    effect = random.choice(["NoSchedule", "PreferNoSchedule", "NoExecute", *[None] * 7])
    return node(
        f"node-{number:03}",
        str(random.choice([4, 8, 16])),
        f"{random.choice([8, 16, 64])}Gi",
        zone=random.choice([*ZONES, *ZONES, ZONES[0], None]),
        labels={"disk": random.choice(["ssd", "hdd"]), "generation": str(random.randint(1, 5))},
        room={"pods": str(random.choice([12, 110])), GPU: str(random.choice([0, 0, 4]))},
        images=[{"names": [name], "sizeBytes": size} for name, size in IMAGES.items() if random.random() < 0.3],
        taints=[{"key": "team", "value": random.choice("ab"), "effect": effect}] if effect else [],
        unschedulable=random.random() < 0.04,
    )


def ranked_pods(random, count, nodes):
    """Each pod, after a class of its own that does not preempt."""
    for number, priority in enumerate(random.sample(range(1, 10 * count), count)):
        name = f"level-{priority}"
        yield manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=priority, preemptionPolicy="Never")
        yield varied_pod(random, f"pod-{number:03}", priority, [each["metadata"]["name"] for each in nodes])


def varied_pod(random, name, priority, nodes):
    app = random.choice(APPS)

    def term(of):
        return {"labelSelector": {"matchLabels": {"app": of}}, "topologyKey": random.choice([HOSTNAME, ZONE])}

    def sometimes(chance, **choices):
        return {key: value for key, value in choices.items() if random.random() < chance}

    def pod_rules(chance):
        preferred = [{"weight": random.randint(1, 100), "podAffinityTerm": term(random.choice(APPS))}]
        required = [term(random.choice(APPS)) | {"topologyKey": HOSTNAME}]
        return sometimes(chance, **{REQUIRED: required}) | sometimes(0.15, **{PREFERRED: preferred})

    newer = {"matchExpressions": [{"key": "generation", "operator": "Gt", "values": [str(random.randint(1, 4))]}]}
    zoned = {"matchExpressions": [{"key": ZONE, "operator": random.choice(["In", "NotIn"]), "values": [ZONES[1]]}]}
    named = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [random.choice(nodes)]}]}
    node_rules = {
        REQUIRED: {"nodeSelectorTerms": [random.choice([newer, zoned, named])]},
        PREFERRED: [{"weight": random.randint(1, 100), "preference": each} for each in (newer, zoned)],
    }
    spread = term(app) | {
        "maxSkew": random.randint(1, 3),
        "whenUnsatisfiable": random.choice(["DoNotSchedule", "ScheduleAnyway"]),
        "nodeTaintsPolicy": random.choice(["Honor", "Ignore"]),
    }
    return pod(
        name,
        random.choice([None, "50m", "250m", "500m", "1", "2500m"]),
        random.choice([None, "64Mi", "500M", "1Gi", "5Gi"]),
        labels={"app": app},
        priority=priority,
        image=random.choice(list(IMAGES)),
        affinity={
            "nodeAffinity": sometimes(0.2, **node_rules),
            "podAffinity": pod_rules(0.06),
            "podAntiAffinity": pod_rules(0.06),
        },
        **sometimes(
            0.3, topologySpreadConstraints=[spread], tolerations=[{"key": "team", "value": random.choice("ab")}]
        ),
        **sometimes(
            0.1,
            nodeSelector={"disk": "ssd"},
            requests={GPU: "1"},
            ports=[{"containerPort": 80, "hostPort": random.choice([80, 443])}],
            initContainers=[{"name": "init", "image": "example.com/app:1", "resources": {"requests": {"cpu": "2"}}}],
        ),
    )
