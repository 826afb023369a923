"""Memory and the database's size under a steady load, with retention on and people looking.

python -m benchmarks.soak [--minutes 30] [--pods-a-second 40] [--keep-megabytes 30]
"""

import argparse
import time

from benchmarks import harness
from tests.support.builders import pod
from tests.support.server import receive

PAGES = ("history/", "pending/groups/", "pods/default/huge/diagnosis/", "nodes/node-0000/", "history/moment/")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=int, default=30)
    parser.add_argument("--pods-a-second", type=int, default=40)
    parser.add_argument("--keep-megabytes", type=int, default=30)
    options = parser.parse_args()
    with harness.running(*harness.nodes(100), pod("huge", "99")) as cluster:
        http, settings = cluster.server.http, {"assumed_pod_ttl": 30, "keep_megabytes": options.keep_megabytes}
        assert http.post("/admin/runtime/cluster/1/change/", data=settings).status_code == 302
        with harness.churn(cluster, options.pods_a_second), cluster.socket() as socket:
            started = time.monotonic()
            for minute in range(1, options.minutes + 1):
                while time.monotonic() < started + 60 * minute:
                    receive(socket)
                for page in PAGES:
                    http.get(f"/clusters/{cluster.name}/{page}").raise_for_status()
                made, size = harness.decisions_made(cluster), harness.stored_bytes(cluster) / 2**20
                print(
                    f"Minute {minute}: {made:,} decisions, {size:.0f} MiB stored, memory {harness.mebibytes(cluster)}",
                    flush=True,
                )
        assert "Traceback" not in cluster.server.output


if __name__ == "__main__":
    main()
