"""Plays a scenario in a sandbox. Its events stand on the sandbox's agenda, so they come at their exact time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_core.clusters.sandbox import NODE_ACTIONS, Sandbox, Simulation
from scheduler_core.clusters.sandbox.simulation import STEPS_A_POD, Run
from scheduler_core.config import load_config
from scheduler_core.errors import InputError, NotFoundError
from scheduler_core.manifests import Bundle
from scheduler_core.objects.node import Node
from scheduler_core.objects.pod import Pod
from scheduler_core.records import Decision
from scheduler_core.scenarios.expectations import verdicts
from scheduler_core.scenarios.model import Event, Scenario

# Generated names depend on the time, so every run starts at the same one.
START = 1_800_000_000.0
# An expectation looks once all that its instant brings has happened.
LOOK_AFTER_SECONDS = 0.001
_KEY = ("scenario", "")


class Note(NamedTuple):
    at: float
    line: int
    text: str
    holds: bool | None = None  # None for narration.


class _Turn(NamedTuple):
    at: float
    event: int
    repeat: int
    looks: bool


class Player:
    """The sandbox's `script_step` is the next turn, and its `script_due` the time at which the scenario began."""

    def __init__(self, scenario: Scenario, sandbox: Sandbox) -> None:
        self._events, self._sandbox = scenario.events, sandbox
        self.notes: list[Note] = []
        self.errors: list[str] = []  # Of events that could not be carried out.
        self.turns = sorted(
            _Turn(event.at + repeat * event.every + LOOK_AFTER_SECONDS * looks, number, repeat, looks)
            for number, event in enumerate(scenario.events)
            for repeat in range(event.times)
            for looks in ((False, True) if event.expect else (False,))
        )
        if sandbox.script_step == 0:
            sandbox.script_due = sandbox.now
        self._arm()

    def _arm(self) -> None:
        sandbox = self._sandbox
        if sandbox.script_step < len(self.turns):
            turn = self.turns[sandbox.script_step]
            sandbox.control_plane.agenda.set(_KEY, sandbox.script_due + turn.at, partial(self._take, turn))

    def _take(self, turn: _Turn) -> None:
        event = self._events[turn.event]
        try:
            if turn.looks:
                found = (verdict for each in event.expect for verdict in verdicts(each, self._sandbox))
                self.notes += [
                    Note(event.at + turn.repeat * event.every, event.line, text, holds) for holds, text in found
                ]
            else:
                self._act(event, turn)
        except InputError as error:
            self.errors.append(f"line {event.line}: {error}")
        self._sandbox.script_step += 1
        self._arm()

    def _act(self, event: Event, turn: _Turn) -> None:
        sandbox = self._sandbox
        if event.say and not turn.repeat:
            self.notes.append(Note(turn.at, event.line, event.say))
        for pod, faults in event.binding_faults.items():
            sandbox.control_plane.binding_faults.setdefault(pod, []).extend(faults)
        for key in event.delete:
            sandbox.delete(key)
        if event.apply:
            sandbox.apply(_numbered(event.apply, turn.repeat + 1) if event.times > 1 else event.apply)
        for action, target in event.nodes.items():
            nodes = sandbox.objects.of(Node)
            names = [target] if target in nodes else [name for name, node in nodes.items() if node.zone[1] == target]
            if not names:
                raise NotFoundError(f"{action}: there is no node and no zone named {target}")
            for name in names:
                NODE_ACTIONS[action](sandbox, name)


def _numbered(bundle: Bundle, number: int) -> Bundle:
    objects = [
        replace(obj, metadata=replace(obj.metadata, name=f"{obj.metadata.name}-{number}"))
        if isinstance(obj, Pod)
        else obj
        for obj in bundle.objects
    ]
    return replace(bundle, objects=objects)


@dataclass
class Report:
    notes: list[Note]
    run: Simulation
    seconds: float  # Simulated.

    @property
    def ok(self) -> bool:
        return not self.run.stopped and all(note.holds is not False for note in self.notes)


def play(scenario: Scenario, on_decision: Callable[[Decision], object] | None = None) -> Report:
    """To `until`, or else until nothing more can happen. An event that cannot be carried out is an InputError."""
    sandbox = Sandbox(load_config(scenario.config), seed=scenario.seed, now=START)
    player, run = Player(scenario, sandbox), Run(sandbox, on_decision)
    run.max_steps += STEPS_A_POD * sum(event.times * _pods_in(event.apply) for event in scenario.events if event.apply)
    if scenario.until is None:
        run.settle()
    else:
        run.go_to(START + scenario.until + 2 * LOOK_AFTER_SECONDS)
    if player.errors:
        raise InputError(player.errors[0])
    return Report(player.notes, run.result, sandbox.now - START)


def _pods_in(bundle: Bundle) -> int:
    """Roughly: any other object counts as one."""
    specs = (getattr(obj, "spec", None) for obj in bundle.objects)
    return sum(getattr(spec, "replicas", None) or getattr(spec, "completions", None) or 1 for spec in specs)
