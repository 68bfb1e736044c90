"""`stopline check`: try each part with the wheels off the ground."""

from collections.abc import Iterator

from stopline_host.board import Board
from stopline_host.config import RobotConfig
from stopline_host.workshop.diagnosis import judge_bumper
from stopline_host.workshop.finding import Finding
from stopline_host.workshop.person import Person
from stopline_host.workshop.probe import Probe
from stopline_host.workshop.sensors import check_sensors
from stopline_host.workshop.wheels import Wheels


def check_parts(board: Board, config: RobotConfig, person: Person) -> Iterator[Finding]:
    probe = Probe(board)
    yield from check_sensors(probe, config, person)
    yield from Wheels(probe, config, person).findings()
    if bumper := config.bumper:
        at_rest = probe("bumper_pressed", bumper.model_dump())
        person.hold_bumper("Hold the bumper in.")
        when_held = probe("bumper_pressed", bumper.model_dump())
        yield judge_bumper(bumper.pin, bumper.pressed_level, at_rest, when_held)
