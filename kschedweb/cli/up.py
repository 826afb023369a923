"""`ksched up`."""

from pathlib import Path
from typing import Annotated

import typer

from kschedweb.cli.configuration import (
    AlgorithmProvider,
    AllowExtender,
    ConfigFile,
    WithoutExtenders,
    WithoutPlugin,
    WriteConfigTo,
    chosen_config,
    with_extender_options,
)
from kschedweb.cli.reading import Nodes, NodeSize, read_input
from kschedweb.runtime.choices import Speed


def up(
    files: Annotated[
        list[Path] | None,
        typer.Option("-f", "--filename", help="A file, a folder or - to load into a sandbox cluster. Repeats."),
    ] = None,
    name: Annotated[str | None, typer.Option(help='The cluster to load or open; with -f, "sandbox".')] = None,
    nodes: Nodes = None,
    node_size: NodeSize = "",
    config: ConfigFile = None,
    algorithm_provider: AlgorithmProvider = None,
    without_plugin: WithoutPlugin = None,
    allow_extender: AllowExtender = None,
    without_extenders: WithoutExtenders = False,
    write_config_to: WriteConfigTo = None,
    speed: Annotated[
        Speed | None, typer.Option(help="The pace, kept with the cluster. max turns off the pacing for the eye.")
    ] = None,
    assumed_pod_ttl: Annotated[
        float | None,
        typer.Option(min=0, metavar="SECONDS", help="When an unconfirmed pod leaves the cache: 30 at first, 0 never."),
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Start the cluster anew, without its history.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 takes a free one.")] = 8000,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the login link.")] = False,
) -> None:
    """Run the web server and the worker. With no input and no stored cluster, run a demo."""
    # Imported here, so that the other commands start without the host.
    from kschedweb.runtime.launcher import launch
    from kschedweb.runtime.wishes import Wishes

    chosen = chosen_config(config, algorithm_provider, without_plugin)
    chosen = with_extender_options(chosen, allow_extender, without_extenders)
    wishes = Wishes(
        name=name,
        bundle=read_input(files or [], nodes, node_size) if files or node_size or nodes is not None else None,
        config=chosen.document,
        speed=speed,
        assumed_pod_ttl=assumed_pod_ttl,
        reset=reset,
    )
    launch(wishes, port=port, open_browser=not no_browser)
