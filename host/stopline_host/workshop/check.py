"""`stopline check`: try each part with the wheels off the ground."""

from collections.abc import Iterator

from stopline_host.board import Board
from stopline_host.config import RobotConfig
from stopline_host.workshop.diagnosis import judge_switch
from stopline_host.workshop.finding import Finding
from stopline_host.workshop.person import Person
from stopline_host.workshop.probe import Probe
from stopline_host.workshop.sensors import check_sensors
from stopline_host.workshop.servo import check_servo
from stopline_host.workshop.wheels import Wheels


def check_parts(board: Board, config: RobotConfig, person: Person) -> Iterator[Finding]:
    probe = Probe(board)
    if config.servo:
        yield check_servo(probe, config.servo, person)
    yield from check_sensors(probe, config, person)
    yield from Wheels(probe, config, person).findings()
    for key, switch in config.switches().items():
        at_rest = probe("is_pressed", switch.wiring())
        person.work_switch(switch.part.trial.format(switch=switch.title), switch.name)
        yield judge_switch(key, switch, at_rest, probe("is_pressed", switch.wiring()))
