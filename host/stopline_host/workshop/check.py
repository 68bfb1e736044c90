"""`stopline check`: try each part with the wheels off the ground."""

import json
from collections.abc import Iterator
from typing import Any

from stopline import codes
from stopline_host.board import Board, connect
from stopline_host.board.console import ask
from stopline_host.config import RobotConfig
from stopline_host.errors import NotMetError
from stopline_host.workshop import diagnosis
from stopline_host.workshop.diagnosis import SIDES, Finding, Sharper, Turn, gpios, turned
from stopline_host.workshop.person import Person
from stopline_host.workshop.robot_file import RobotFile, find_robot_file

_AGAIN = "show me again"
_SAVE_UNIT = (
    "The tfmini-s reads too near, as it does if it takes a new unit only once that is saved. "
    "Save millimetres in it? Other programs that use it will get millimetres too."
)
_VISIBLE_M = 0.02
_BLUR_COUNTS = 4  # added to both stops, so that a count or two decides nothing


def check_robot(port: str, kit_or_file: str | None) -> None:
    faults = []
    with connect(port) as board:
        file = find_robot_file(board, kit_or_file)
        for finding in Checkup(board, file.config, Person(board.transport.sim)).findings():
            print(f"{finding.verdict:<6}{finding.text}")
            if finding.verdict == "FAULT":
                faults.append(finding)
    if not faults:
        print("No faults found. Next, `stopline calibrate` measures the brakes.")
        return
    steps = "fix the wires" if not all(fault.changes for fault in faults) else ""
    if _offer_changes(file, faults):
        steps += f"{', ' * bool(steps)}run {file.deploy_command}"
    count = f"{len(faults)} fault{'s' * (len(faults) > 1)}"
    raise NotMetError(f"{count} found; {steps or 'fix as shown above'}, then check again")


def _offer_changes(file: RobotFile, faults: list[Finding]) -> bool:
    changes = {key: value for fault in faults for key, value in fault.changes.items()}
    if not changes:
        return False
    print("With the wires as they are, these settings would be right:")
    for key, value in changes.items():
        print(f"  {key} = {json.dumps(value)}")
    if not ask(f"Write that to {file.path}?"):
        return False
    file.change(changes)
    return True


def _only(side: str, direction: int) -> tuple[int, int]:
    return (direction, 0) if side == "left" else (0, direction)


class Checkup:
    def __init__(self, board: Board, config: RobotConfig, person: Person) -> None:
        self.board = board
        self.config = config
        self.person = person
        self.wiring = config.wiring()
        board.run("import stopline.workshop.probe as probe")

    def findings(self) -> Iterator[Finding]:
        self.person.do(
            "Stand the robot on a box with its wheels off the ground, facing a wall about 1 m "
            "away, and switch the motor battery on.",
            lambda sim: (sim.world.face_wall(1.0), sim.world.lift(True)),
        )
        try:
            yield self._range_sensor()
            yield from self._wheels()
            if bumper := self.config.bumper:
                at_rest = self._probe("bumper_pressed", self.wiring["bumper"])
                self.person.do("Hold the bumper in.", lambda sim: sim.world.press_bumper(30))
                when_held = self._probe("bumper_pressed", self.wiring["bumper"])
                yield diagnosis.judge_bumper(bumper.pin, bumper.pressed_level, at_rest, when_held)
        finally:
            if self.person.sim:
                self.person.sim.world.lift(False)

    def _probe(self, function: str, *arguments: object) -> Any:
        return self.board.evaluate(f"probe.{function}(*{arguments!r})")

    def _range_sensor(self) -> Finding:
        wires = self.wiring["ranges"][0]
        if wires["sensor"] == "custom":
            return Finding("note", "range sensor: not checked, since your program supplies it")
        readings = self._probe("listen", wires)
        if wires["sensor"] == "tfmini-s" and diagnosis.too_near(readings) and ask(_SAVE_UNIT):
            self._probe("save_lidar", wires)
            readings = self._probe("listen", wires)
        if any(status != codes.FAULT for _, status, _ in readings[len(readings) // 4 :]):
            if wires.get("interrupt") is not None and not self._probe("interrupt_follows", wires):
                return Finding(
                    "FAULT",
                    f"interrupt pin silent. Check that the {wires['sensor']}'s GPIO1 or INT goes "
                    f"to GPIO {wires['interrupt']}, or delete `interrupt` from robot.toml.",
                )
            period_s = self.config.profile_for(self.board.id).front.period_s
            return diagnosis.judge_readings(self.config, readings, period_s)
        if "echo" in wires and self._probe("echo_is_high", wires):
            return Finding(
                "FAULT",
                f"echo stuck high. Switch the sensor off and on; then check that ECHO goes to "
                f"GPIO {wires['echo']}, through a divider with at most 8.2 kOhm to ground.",
            )
        return diagnosis.judge_silence(self.config, self._probe("answers_crossed", wires))

    def _wheels(self) -> Iterator[Finding]:
        if fault := self._rest():
            yield fault
            return
        # Always asked: encoders cannot tell a reversed motor from a reversed encoder.
        turns = {side: self._watch(side, 1) for side in SIDES}
        motors = diagnosis.judge_motors(self.config, turns)
        encoders = diagnosis.judge_encoders(self.config, turns)
        yield from motors + encoders
        if {turn.wheel for turn in turns.values()} != set(SIDES):
            return
        counted = bool(encoders) and all(any(map(turned, turn.counts)) for turn in turns.values())
        # Going backward uses each motor's other input.
        dead = [side for side in SIDES if not self._reverses(side, turns[side], counted)]
        for side in dead:
            yield Finding(
                "FAULT",
                f"{turns[side].wheel} motor turns only one way. Check each wire from "
                f"{gpios(getattr(self.config.motors, side))} to the bridge.",
            )
        if self.config.motors.bridge == "phase-enable":
            yield Finding("ok", "brake: a phase/enable bridge has no coasting state to mistake")
        elif not dead:
            spin = turns["left"].direction, -turns["right"].direction
            yield diagnosis.judge_brake(self.config, self._sharper_stop(spin, counted))

    def _spin(self, left: int, right: int, opposite_stop: bool = False) -> Any:
        """The counts while driven and afterwards, and what a simulated person would have seen."""
        before = self.person.wheels_m()
        driven, run_on = self._probe("spin", self.wiring, left, right, opposite_stop)
        seen = [now - then for now, then in zip(self.person.wheels_m(), before, strict=True)]
        return driven, run_on, seen

    def _rest(self) -> Finding | None:
        # An input that has come loose reads low, and beside a high one that is full drive.
        seen_m = max(map(abs, self._spin(0, 0)[2]))
        answer = self.person.choose(
            "Are both wheels still?", ["yes", "no"], "no" if seen_m > _VISIBLE_M else "yes"
        )
        if answer == "yes":
            return None
        motors = self.config.motors
        return Finding(
            "FAULT",
            "a wheel turns in the brake state. Switch the motor battery off. Check each wire from "
            f"{gpios(motors.left + motors.right)} to the bridge, and that it is {motors.bridge}.",
        )

    def _watch(self, side: str, direction: int) -> Turn:
        answers = [f"{wheel} {way}" for wheel in SIDES for way in ("forward", "backward")]
        answer = _AGAIN
        while answer == _AGAIN:
            self.person.do("Watch the wheels.")
            counts, _, seen = self._spin(*_only(side, direction))
            moved = [
                f"{wheel} {'forward' if metres > 0 else 'backward'}"
                for wheel, metres in zip(SIDES, seen, strict=True)
                if abs(metres) > _VISIBLE_M
            ]
            answer = self.person.choose(
                "Which wheel turned, and which way? (The robot's own left; its sensor is ahead.)",
                [*answers, "neither", "both", _AGAIN],
                "both" if len(moved) == 2 else "".join(moved) or "neither",
            )
        return Turn(answer.split()[0], -1 if answer.endswith("backward") else 1, counts)

    def _reverses(self, side: str, forward: Turn, counted: bool) -> bool:
        if not counted:
            back = self._watch(side, -1)
            return (back.wheel, back.direction) == (forward.wheel, -forward.direction)
        counts = self._spin(*_only(side, -1))[0]
        then, now = max(zip(forward.counts, counts, strict=True), key=lambda pair: abs(pair[0]))
        return turned(now) and (then * now < 0 or self.wiring["encoders"]["kind"] == "single")

    def _sharper_stop(self, spin: tuple[int, int], counted: bool) -> Sharper:
        if counted:
            run_on = (self._spin(*spin, opposite)[1] for opposite in (False, True))
            return diagnosis.sharper_stop(
                *(sum(map(abs, counts)) + _BLUR_COUNTS for counts in run_on)
            )
        answers: dict[str, Sharper] = {"first": "brake", "second": "opposite", "alike": "same"}
        answer = _AGAIN
        while answer == _AGAIN:
            self.person.do("The wheels will spin up and stop twice. Watch how they stop.")
            first, second = (abs(self._spin(*spin, opposite)[2][0]) for opposite in (False, True))
            longer_m = second - first
            answer = self.person.choose(
                "Which stop was sharper?",
                [*answers, _AGAIN],
                "alike" if abs(longer_m) < _VISIBLE_M else "first" if longer_m > 0 else "second",
            )
        return answers[answer]
