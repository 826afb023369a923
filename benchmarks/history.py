"""How fast a search, a decision's page and a search for fixes answer, with a million decisions on SQLite.

python -m benchmarks.history [--nodes 5000] [--decisions 1000000]

A real run makes 20,000 decisions. Their rows are then copied under other names and earlier times, up to the number.
"""

import argparse
import random
import sqlite3
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from urllib.parse import urlencode

from benchmarks import harness
from tests.sandbox.clusters import workload
from tests.support.builders import pod
from tests.support.programs import until
from tests.support.server import Cluster

REAL, APPS, NAMESPACES, REQUESTS = 20_000, 200, 10, 200
_COPY = """
    INSERT INTO history_decision (id, cluster_id, seq, time, revision, pod, namespace, workload, outcome, node,
        nominated_node, message, profile, attempt, seconds, node_list_id, record)
    SELECT id - :shift, cluster_id, seq, strftime('%Y-%m-%d %H:%M:%f', time, -:copy || ' hours'), revision,
        pod || '-' || :copy, namespace, workload, outcome, node, nominated_node, message, profile, attempt, seconds,
        node_list_id, record
    FROM history_decision WHERE id > :top
"""


def multiply(cluster: Cluster, copies: int) -> None:
    cluster.server.stop()
    with closing(sqlite3.connect(cluster.server.data_dir / "ksched.sqlite3")) as database, database:
        database.execute("PRAGMA cache_size = -1000000")
        (made,) = database.execute("SELECT MAX(id) FROM history_decision").fetchone()
        top = made * copies
        database.execute("UPDATE history_decision SET id = id + ?", [top])
        database.execute("UPDATE history_rejection SET decision_id = decision_id + ?", [top])
        for copy in range(copies, 0, -1):
            values = {"shift": copy * made, "copy": copy, "top": top}
            database.execute(_COPY, values)
            database.execute(
                "INSERT INTO history_rejection (cluster_id, decision_id, plugin)"
                " SELECT cluster_id, decision_id - :shift, plugin FROM history_rejection WHERE decision_id > :top",
                values,
            )
    cluster.server.start()
    cluster.command("pause")


def timed(cluster: Cluster, what: str, paths: Iterable[str]) -> None:
    times = [(cluster.server.http.get(path).raise_for_status().elapsed.total_seconds(), path) for path in paths]
    usual, (worst, path) = harness.p95([each for each, _ in times]), max(times)
    print(f"{what}: {1000 * usual:.0f} ms at p95; {1000 * worst:.0f} ms for {path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--decisions", type=int, default=1_000_000)
    options, choose = parser.parse_args(), random.Random(0)
    apps = [
        workload("Deployment", f"app-{at}", "100m" if at % 20 else "99", replicas=REAL // APPS) for at in range(APPS)
    ]
    for at, app in enumerate(apps):
        app["metadata"]["namespace"] = f"team-{at % NAMESPACES}"
    with harness.running(*harness.nodes(options.nodes), *apps) as cluster:
        until(lambda: harness.decisions_made(cluster) >= REAL, seconds=600)
        stuck = [pod("big", "17"), pod("typo", "20", nodeSelector={"disk": "sdd"}), pod("zoned", "1", "65Gi")]
        cluster.apply(*stuck)
        cluster.decided("zoned", "unschedulable")
        pods = [each["pod"] for each in cluster.decisions(namespace="team-3")]
        multiply(cluster, options.decisions // REAL - 1)
        total, site = harness.decisions_made(cluster), f"/clusters/{cluster.name}"
        print(f"{total:,} decisions, {harness.stored_bytes(cluster) / 1e6:,.0f} MB")

        def hours_ago() -> str:
            return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 3600 * choose.uniform(0, 50)))

        terms: dict[str, Callable[[], str]] = {
            "pod": lambda: choose.choice(pods),
            "namespace": lambda: f"team-{choose.randrange(NAMESPACES)}",
            "workload": lambda: f"app-{choose.randrange(APPS)}",
            "node": lambda: f"node-{choose.randrange(options.nodes):04}",
            "outcome": lambda: choose.choice(["scheduled", "unschedulable", "preempting"]),
            "plugin": lambda: choose.choice(["NodeResourcesFit", "NodeAffinity"]),
            choose.choice(["since", "until"]): hours_ago,
        }
        searches = [
            urlencode({name: terms[name]() for name in choose.sample(sorted(terms), choose.randint(1, 3))})
            for _ in range(REQUESTS)
        ]
        timed(
            cluster,
            "The History page, searched by one to three terms",
            (f"{site}/history/?{query}" for query in searches),
        )
        timed(cluster, "A decision's page", (f"{site}/decisions/{choose.randint(1, total)}/" for _ in range(REQUESTS)))
        lists = (
            "history/decision/",
            "history/decision/?outcome=preempting",
            "history/transition/",
            "history/clusterobject/",
        )
        timed(cluster, "The admin's lists", (f"/admin/{path}" for path in lists * 5))
        cluster.server.http.get(f"{cluster.path}/pending")  # The jobs worker reads the cluster once.
        timed(cluster, "Fixes", (f"{cluster.path}/pods/default/{each['metadata']['name']}/diagnosis" for each in stuck))


if __name__ == "__main__":
    main()
