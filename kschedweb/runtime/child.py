"""A child of `ksched up`: `python -m kschedweb.runtime.child web FD`, or `... worker NAME`."""

import os
import sys
import threading
import warnings

# daphne's default of 8 KiB would cut a large import into tens of thousands of messages.
REQUEST_CHUNK_BYTES = 2**20


def die_with_parent() -> None:
    """Standard input is a pipe that only the launcher holds open, so it ends even when that is killed."""

    def watch() -> None:
        while os.read(0, 1):
            pass
        # At once: the database is whole at any instant, and the next `ksched up` may be waiting for the port.
        os._exit(1)

    threading.Thread(target=watch, name="parent watch", daemon=True).start()


def serve(listening_fd: str) -> None:
    # First, because it installs Twisted's reactor.
    from daphne.server import Server

    from kschedweb.asgi import application

    endpoint = f"fd:fileno={listening_fd}"
    Server(application, endpoints=[endpoint], request_buffer_size=REQUEST_CHUNK_BYTES, server_name="ksched").run()


def work(name: str) -> None:
    from kschedweb.celery import app

    # The user chose who runs `ksched up`, and has no --uid option to follow this advice with.
    warnings.filterwarnings("ignore", "(?s).*superuser privileges")
    app.start(["--quiet", "worker", "--hostname", name, "--without-gossip", "--without-mingle", "--without-heartbeat"])


if __name__ == "__main__":
    die_with_parent()
    {"web": serve, "worker": work}[sys.argv[1]](sys.argv[2])
