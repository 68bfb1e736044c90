"""The README and the manual, taken at their word."""

import csv
import re
import shlex
from pathlib import Path
from urllib.parse import unquote

import pytest
from typer.main import get_command

from stopline_host.cli import build_app
from stopline_host.model import load_model
from stopline_host.sim.port import SimRobot
from support.simulated import on_micropython
from support.terminal import Terminal

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = get_command(build_app()).commands
APPROACHES = 8
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def on_a_robot(language):
    section = PAGES[0].read_text("utf-8").split("\n## On a robot\n")[1].split("\n## ")[0]
    return "".join(code for kind, code in FENCED.findall(section) if kind == language)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_relative_link_resolves(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCED.sub("", page.read_text("utf-8"))):
        name, _, anchor = unquote(link).partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


@each_page
def test_every_command_line_parses(page):
    text = page.read_text("utf-8")
    blocks = "".join(code for _, code in FENCED.findall(text)).replace("\\\n", "")
    whole = re.findall(r"^(?:\$ )?stopline ([a-z].*)", blocks, re.MULTILINE)
    inline = re.findall(r"`stopline\s([a-z][^`]*)`", FENCED.sub("", text))
    for line in whole + inline:
        verb, *words = shlex.split(re.split(r" [|>] ", line)[0], comments=True)
        command = COMMANDS[verb]
        if line in whole:
            command.make_context(verb, words)
        else:  # a sentence may leave out a file, or put a name for a value
            known = {option for parameter in command.params for option in parameter.opts}
            assert {word for word in words if word.startswith("--")} <= known, line


def drive_at_the_wall(robot, words, approaches):
    """Each approach starts a little way out, so that none takes long."""
    with Terminal(*words, "--port", robot.path) as terminal:
        terminal.expect("Stops +0")
        for number in range(1, approaches + 1):
            robot.world.face_wall(0.9)
            terminal.type("+" if number < 6 else "-")
            # A starved test machine is a silent host, so resume is held along with the direction.
            terminal.expect(f"Stops +{number}\\b", holding="rw")
            terminal.expect(r"Speed +\+0\.0")
            robot.wait(2)
        terminal.type("q")
        assert terminal.finish() == 0


def test_the_readmes_steps_do_the_lessons_loop(stopline, monkeypatch):
    monkeypatch.setenv("STOPLINE_SIM_PACE", "stepped")
    approaches, printed = [APPROACHES, 2], {}
    for line in on_a_robot("sh").splitlines():
        _, *words = shlex.split(line, comments=True)
        if words[0] == "drive":
            with SimRobot(pace="real") as robot:
                drive_at_the_wall(robot, words, approaches.pop(0))
                assert robot.world.state()["collisions"] == []
        else:
            has_port = any("--port" in option.opts for option in COMMANDS[words[0]].params)
            done = stopline(*words, *["--port", "sim"] * has_port)
            assert "Warning" not in done.stdout
            printed[" ".join(words[:2])] = done.stdout

    with open("steps.csv", encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["stop_needed"]]
    pairs = [row["neuron_says_stop"] + row["stop_needed"] for row in rows]
    shown = re.findall(r"([\d,]+) [a-z ]+ \((?:TP|FP|FN|TN)\)", printed["evaluate before"])
    assert [f"{pairs.count(pair):,}" for pair in ("11", "10", "01", "00")] == shown
    assert pairs.count("11") > 0

    threshold = load_model("model.json").neuron.threshold
    after = printed["evaluate after"]
    assert re.match(r"Missed none of \d+ needed stop", after), after
    assert f"per encounter (threshold {threshold}," in after
    gaps_m = re.findall(r"^  (?:against|first) .* ([\d.]+) m \(least", after, re.MULTILINE)
    assert float(gaps_m[0]) < float(gaps_m[1]), after  # the neuron brakes before the guards did
    assert Path("report.html").stat().st_size


def test_the_readmes_program_is_stopped_by_the_neuron(tmp_path):
    with on_micropython(tmp_path, "pico-l298n") as (robot, board):
        braking, reason, distance_mm = board.run(on_a_robot("python")).split()
        assert (braking, reason) == ("True", "neuron")
        assert int(distance_mm) == pytest.approx(1000 * robot.world.state()["gap_m"], abs=50)
        assert robot.world.state()["collisions"] == []
