"""A day of a 500-node cluster, in which 50,000 pods of 20 sorts arrive, run for up to five hours and finish.

python -m benchmarks.simulated_day
"""

import json
import time

from scheduler_core.scenarios import play, read_scenario

NODES, PODS, SORTS, DAY = 500, 50_000, 20, 86_400


def main() -> None:
    times = PODS // SORTS
    cluster = [{"node": zone, "count": NODES // 4, "zone": zone, "cpu": 16, "memory": "64Gi"} for zone in "abcd"]
    events = [
        {
            "at": f"{sort}s",
            "every": f"{DAY / times}s",
            "times": times,
            "apply": [
                {
                    "pod": f"job{sort}",
                    "cpu": f"{250 * (1 + sort % 8)}m",
                    "memory": f"{1 + sort % 5}Gi",
                    "priority": 10 * (sort % 3),
                    "annotations": {"ksched/run-for": f"{15 * (sort + 1)}m"},
                    "spec": {"restartPolicy": "Never"},
                }
            ],
        }
        for sort in range(SORTS)
    ]
    document = {"apiVersion": "ksched/v1", "kind": "Scenario", "until": "24h", "cluster": cluster, "events": events}
    started = time.monotonic()
    report = play(read_scenario(json.dumps(document).encode(), "day"))
    seconds = time.monotonic() - started
    assert report.ok
    print(f"{report.seconds / 3600:.0f} simulated hours and {report.run.attempts:,} attempts in {seconds:.1f} s")


if __name__ == "__main__":
    main()
