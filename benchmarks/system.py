"""Drives `ksched up` as a user would.

python -m benchmarks.system [rate] [sockets] [screen] [idle] [import] [--nodes 5000] [--minutes 10]
"""

import argparse
import asyncio
import json
import sqlite3
import tempfile
import time
from contextlib import closing
from itertools import count
from pathlib import Path

from websockets.asyncio.client import connect

from benchmarks import harness, import_dump
from tests.support.builders import pod
from tests.support.programs import until
from tests.support.server import Cluster

CLIENTS, SOCKET_SECONDS, IDLE_SECONDS = 200, 30, 30
COUNT_FRAMES = """seconds => new Promise(done => {
    const end = performance.now() + 1000 * seconds;
    let frames = 0;
    const count = now => now < end ? (frames++, requestAnimationFrame(count)) : done(frames / seconds);
    requestAnimationFrame(count);
})"""


def used_bytes(cluster: Cluster) -> int:
    with closing(sqlite3.connect(cluster.server.data_dir / "ksched.sqlite3")) as database:
        pages, free, size = (
            database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * size)


def rate(options: argparse.Namespace) -> None:
    """From the resume until the browser shows the last decision."""
    pods = 4 * options.nodes
    with harness.running(*harness.nodes(options.nodes)) as cluster, harness.browser(cluster) as page:
        cluster.command("pause")
        before = used_bytes(cluster)
        cluster.apply(*(pod(f"web-{at:05}", "100m", "500Mi", labels={"app": "web"}) for at in range(pods)))
        started = time.monotonic()
        cluster.command("resume")
        page.locator("#decisions > li", has_text=f"web-{pods - 1:05}").wait_for(timeout=600_000)
        seconds = time.monotonic() - started
        assert harness.decisions_made(cluster) == pods
        print(f"Scheduled, committed and on the screen: {pods / seconds:,.0f} decisions/s")
        print(f"Stored, with the pods' manifests: {(used_bytes(cluster) - before) / pods:,.0f} bytes a decision")


def sockets(options: argparse.Namespace) -> None:
    """A frame is stamped within its transaction, so the delay includes the commit."""

    async def follow(cluster: Cluster, delays: list[float], *, stalled: bool) -> None:
        address = f"ws://127.0.0.1:{cluster.server.port}/ws/v1/clusters/{cluster.name}"
        headers = {"Authorization": f"Bearer {cluster.server.token}"}
        async with connect(address, additional_headers=headers, proxy=None, max_size=None, compression=None) as socket:
            await socket.send(json.dumps({"ack": json.loads(await socket.recv())["seq"]}))
            if stalled:
                await asyncio.Future()
            for received in count(1):
                text = str(await socket.recv())
                # Not parsed whole, or this one process would be what is measured.
                delays.append(time.time() - float(text[:60].split('"time":')[1].split(",")[0]))
                if received % 10 == 0:
                    await socket.send(json.dumps({"ack": int(text.rpartition('"seq":')[2].split(",")[0].rstrip("}"))}))

    async def watch(cluster: Cluster) -> None:
        delays: list[float] = []
        tasks = [asyncio.create_task(follow(cluster, delays, stalled=at == 0)) for at in range(CLIENTS + 1)]
        await asyncio.sleep(SOCKET_SECONDS / 2)
        with harness.churn(cluster, 200, batches_a_second=5):
            await asyncio.sleep(SOCKET_SECONDS / 2)
            halfway = harness.mebibytes(cluster)["web"]
            await asyncio.sleep(SOCKET_SECONDS / 2)
            memory = harness.mebibytes(cluster)["web"]
        assert not any(task.done() for task in tasks)
        print(
            f"From commit to {CLIENTS} sockets: {1000 * harness.p95(delays):.0f} ms at p95, over {len(delays):,} frames"
        )
        print(f"The web process, with one client stalled: {halfway} MiB halfway, {memory} MiB at the end")
        for task in tasks:
            task.cancel()

    with harness.running(*harness.nodes(options.nodes)) as cluster:
        asyncio.run(watch(cluster))


def screen(options: argparse.Namespace) -> None:
    with harness.running(*harness.nodes(options.nodes)) as cluster, harness.browser(cluster) as page:
        tools = page.context.new_cdp_session(page)
        with harness.churn(cluster, 1000, batches_a_second=2):
            for minute in range(1, options.minutes + 1):
                before, frames = harness.decisions_made(cluster), page.evaluate(COUNT_FRAMES, 60)
                made = (harness.decisions_made(cluster) - before) / 60
                tools.send("HeapProfiler.collectGarbage")
                heap = tools.send("Runtime.getHeapUsage")["usedSize"] / 2**20
                print(
                    f"Minute {minute}: {frames:.0f} frames/s at {made:,.0f} decisions/s, heap {heap:.1f} MiB",
                    flush=True,
                )


def idle(options: argparse.Namespace) -> None:
    with harness.running(*harness.nodes(options.nodes)) as cluster:
        time.sleep(10)
        before = harness.cpu_seconds(cluster)
        time.sleep(IDLE_SECONDS)
        print(f"Idle, all processes: {100 * (harness.cpu_seconds(cluster) - before) / IDLE_SECONDS:.1f} % of a core")


def whole_import(options: argparse.Namespace) -> None:
    """Until the worker has the cluster, and answers a command."""
    for nodes in (options.nodes // 10, options.nodes):
        with tempfile.TemporaryDirectory() as folder:
            import_dump.write(dump := Path(folder) / "dump.json", nodes)
            started = time.monotonic()
            with harness.running(options=("-f", dump)) as cluster:
                stored = time.monotonic() - started
                until(lambda: cluster.status()["running"])
                cluster.command("pause")
                ready = time.monotonic() - started
                size, peaks = dump.stat().st_size / 1e6, harness.mebibytes(cluster, "VmHWM")
                print(f"{nodes:,} nodes, {size:,.0f} MB: served after {stored:.0f} s, running after {ready:.0f} s")
                print(f"  The peaks of the processes add up to {sum(peaks.values()):,} MiB: {peaks}")


def main() -> None:
    parts = {"rate": rate, "sockets": sockets, "screen": screen, "idle": idle, "import": whole_import}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--minutes", type=int, default=10)
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
