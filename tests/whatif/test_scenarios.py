"""The gallery, and scenarios as people get them wrong."""

import json
import subprocess
from itertools import pairwise

import pytest

from scheduler_core.clusters.sandbox import Pace, Sandbox
from scheduler_core.config import load_config
from scheduler_core.errors import InputError
from scheduler_core.scenarios import Player, gallery, play, read_scenario
from scheduler_core.scenarios.player import START
from tests.sandbox.clusters import restored
from tests.support.server import KSCHED

HEAD = "apiVersion: ksched/v1\nkind: Scenario\ncluster:\n  - {node: a}\n"


def run(text):
    return play(read_scenario((HEAD + text).encode(), "s.yaml"))


def decisions_of(name, seed=None):
    scenario, made = gallery()[name], []
    play(type(scenario)(scenario.title, scenario.events, config=scenario.config, seed=seed or 0), made.append)
    return made


@pytest.mark.parametrize("name", gallery())
def test_each_lesson_makes_its_point_also_at_the_pace_of_the_browser(name):
    scenario = gallery()[name]
    report = play(scenario)
    assert [note for note in report.notes if note.holds is False] == []
    assert sum(note.holds is True for note in report.notes) >= 4
    sandbox = Sandbox(load_config(scenario.config), now=START)
    sandbox.pace, player = Pace.WATCHABLE, Player(scenario, sandbox)
    sandbox.advance(60 * float(scenario.speed))
    assert ([note for note in player.notes if note.holds is False], player.errors) == ([], [])
    assert sandbox.script_step == len(player.turns)


def test_the_backoff_lesson_doubles_up_to_ten_seconds():
    times = [each.time for each in decisions_of("backoff") if each.pod == "default/web"]
    # A pod is released at the first flush after its backoff, and these attempts fall on whole seconds.
    assert [later - earlier - 1 for earlier, later in pairwise(times)] == [1, 2, 4, 8, 10]


def test_the_same_seed_gives_the_same_run():
    runs = [[(each.time, each.pod, each.node) for each in decisions_of("zone-outage", seed)] for seed in (1, 1, 2)]
    assert runs[0] == runs[1] != runs[2]


def test_a_scenario_goes_on_after_a_restart():
    scenario = gallery()["zone-outage"]
    Player(scenario, sandbox := Sandbox(load_config(None), now=START))
    sandbox.advance(75, exactly=True)
    player = Player(scenario, sandbox := restored(sandbox))
    sandbox.advance(200, exactly=True)
    assert [note.holds for note in player.notes if note.holds is not None] == [True] * 7


def test_a_repeated_event_numbers_its_pods_and_they_finish():
    job = "{pod: job, cpu: 2, annotations: {ksched/run-for: 15s}, spec: {restartPolicy: Never}}"
    report = run(
        f"events:\n  - {{at: 0s, every: 10s, times: 5, apply: [{job}]}}\n  - {{at: 32s, expect: [{{running: 2}}]}}"
    )
    assert (report.ok, report.run.attempts, report.seconds < 60) == (True, 5, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("events:\n  - at: 5s\n    aply: []", r"line 7: events\[0\].aply: unknown field"),
        ("events:\n  - say: x\n    at: 5", r"line 7: events\[0\].at: '5' is not a duration"),
        ("events:\n  - say: x", "line 6: .*missing required field `at`"),
        ("events:\n  - {at: 1s, every: 1s}", "line 6: .*go together"),
        ("events:\n  - at: 1s\n    expect:\n      - {running: lots}", r"line 8: events\[0\].expect\[0\].running"),
        ("events:\n  - at: 1s\n    expect:\n      - {pods: web}", "line 8: .*nothing that could fail"),
        ("  - {pod: web}\nevents:\n  - {at: 1s, expect: [{pods: wbe, pending: 0}]}", "line 7: .*is named wbe"),
        ("events:\n  - {at: 1s, failBindings: {web: 1}}", "line 6: .*is named default/web"),
        ("  - {pod: web, cpu: lots}", "line 5: Pod default/web: .*lots"),
        ("  - {pod: web, cpus: 1}", r"line 5: cluster\[1\].cpus: unknown field"),
        ("  - {cpu: 1}", "line 5: .*needs `kind`"),
        ("  - {file: /etc/passwd}", "line 5: .*beside the scenario"),
        ("config: {kind: Pod}", "line 5: config: kind"),
        ("until: 1s\nevents:\n  - {at: 2s}", "line 7: .*never happen"),
        ("events:\n  - {at: 1s}\n  - {at: 2s, drain: b}", "line 7: drain: there is no node and no zone named b"),
        ("events:\n  - {at: 2s, delete: [pod/web]}", "line 6: Pod default/web does not exist"),
        ("events: [\n  oops: {", "line [67]"),
    ],
)
def test_a_bad_scenario_is_refused_with_its_line(text, cause):
    with pytest.raises(InputError, match=cause):
        run(text)


def test_a_run_that_would_never_settle_stops_and_says_so(monkeypatch):
    monkeypatch.setattr("scheduler_core.clusters.sandbox.simulation.STEPS_AT_LEAST", 100)
    report = run("  - {deployment: leak, annotations: {ksched/usage: memory=99Gi}}")
    assert (report.ok, "was stopped at its bound" in report.run.stopped) == (False, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_command_reads_files_beside_it_and_fails_a_ci_job(tmp_path, encoding):
    (tmp_path / "web.yaml").write_text(
        "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: c, image: i}]}}"
    )
    text = HEAD + "  - file: web.yaml\nevents:\n  - {at: 1s, expect: [{pods: web, running: '>1'}]}\n"
    (tmp_path / "s.yaml").write_text(text, encoding=encoding, newline="\r\n")
    done = subprocess.run([KSCHED, "scenario", tmp_path / "s.yaml", "--strict", "-ojson"], capture_output=True)
    assert done.returncode == 1
    assert json.loads(done.stdout)["notes"] == [
        {"at": 1, "line": 7, "text": "web: running is 1, and should be >1", "holds": False}
    ]
