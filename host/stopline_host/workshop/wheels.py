"""The part of `check` that turns the wheels."""

from collections.abc import Iterator
from typing import Any

from stopline_host.config import RobotConfig
from stopline_host.config.parts import BRIDGES
from stopline_host.workshop import diagnosis
from stopline_host.workshop.diagnosis import SIDES, Sharper, Turn, gpios, turned
from stopline_host.workshop.finding import Finding
from stopline_host.workshop.person import Person
from stopline_host.workshop.probe import Probe

_AGAIN = "show me again"
_VISIBLE_M = 0.02
_BLUR_COUNTS = 4  # added to both stops, so that a count or two decides nothing


def _only(side: str, direction: int) -> tuple[int, int]:
    return (direction, 0) if side == "left" else (0, direction)


def _counts(turns: dict[str, Turn]) -> int:
    return sum(abs(counts) for turn in turns.values() for counts in turn.counts)


def _are_counted(turns: dict[str, Turn]) -> bool:
    return all(any(map(turned, turn.counts)) for turn in turns.values())


class Wheels:
    def __init__(self, probe: Probe, config: RobotConfig, person: Person) -> None:
        self.probe = probe
        self.config = config
        self.person = person
        self.wiring = config.wiring()

    def findings(self) -> Iterator[Finding]:
        if fault := self._rest():
            yield fault
            return
        motors = self.config.motors
        # Always asked: encoders cannot tell a reversed motor from a reversed encoder.
        axles = {
            axle: {side: self._watch(side, 1, axle) for side in SIDES}
            for axle in (("", "_rear") if motors.left_rear else ("",))
        }
        for axle, turns in axles.items():
            yield from diagnosis.judge_motors(self.config, turns, axle)
        # Of two motors on a side, only one has the encoder.
        yield from diagnosis.judge_encoders(self.config, max(axles.values(), key=_counts))
        if any({turn.wheel for turn in turns.values()} != set(SIDES) for turns in axles.values()):
            return
        # Going backward uses each motor's other input.
        dead = [
            (turns[side].wheel + axle, side + axle)
            for axle, turns in axles.items()
            for side in SIDES
            if not self._reverses(side, axle, turns[side], _are_counted(turns))
        ]
        for wheel, key in dead:
            yield Finding(
                "FAULT",
                f"{motors.in_words(wheel)} motor turns only one way. Check each wire from "
                f"{gpios(motors.pins()[key])} to the bridge.",
            )
        ways = [[(t.wheel, t.direction) for t in turns.values()] for turns in axles.values()]
        if not BRIDGES[motors.bridge].can_coast:
            yield Finding("ok", "brake: this bridge has no coasting state to mistake")
        elif not dead and ways[0] == ways[-1]:
            spin = axles[""]["left"].direction, -axles[""]["right"].direction
            counted = any(map(_are_counted, axles.values()))
            yield diagnosis.judge_brake(self.config, self._sharper_stop(spin, counted))

    def _wiring_of(self, axle: str) -> dict[str, Any]:
        """With that pair of motors alone. Any other pair stays braked."""
        motors = self.wiring["motors"]
        pair = {s + end: motors[s + axle + end] for s in SIDES for end in ("", "_reversed")}
        return self.wiring | {"motors": motors | pair | {"left_rear": None, "right_rear": None}}

    def _spin(
        self, left: int, right: int, opposite_stop: bool = False, axle: str | None = None
    ) -> Any:
        """The counts while driven and afterwards, and how far the person saw each wheel turn."""
        wiring = self.wiring if axle is None else self._wiring_of(axle)
        before = self.person.wheels_m()
        driven, run_on = self.probe("spin", wiring, left, right, opposite_stop)
        seen = [now - then for now, then in zip(self.person.wheels_m(), before, strict=True)]
        return driven, run_on, seen

    def _rest(self) -> Finding | None:
        # An input that has come loose reads low, and beside a high one that is full drive.
        seen_m = max(map(abs, self._spin(0, 0)[2]))
        answer = self.person.choose(
            "Are the wheels still?", ["yes", "no"], "no" if seen_m > _VISIBLE_M else "yes"
        )
        if answer == "yes":
            return None
        motors = self.config.motors
        inputs = [pin for pins in motors.pins().values() for pin in pins]
        return Finding(
            "FAULT",
            "a wheel turns in the brake state. Switch the motor battery off. Check each wire from "
            f"{gpios(inputs)} to the bridge, and that it is {motors.bridge}.",
        )

    def _watch(self, side: str, direction: int, axle: str) -> Turn:
        answers = [f"{wheel} {way}" for wheel in SIDES for way in ("forward", "backward")]
        answer = _AGAIN
        while answer == _AGAIN:
            self.person.do("Watch the wheels.")
            counts, _, seen = self._spin(*_only(side, direction), axle=axle)
            moved = [
                f"{wheel} {'forward' if metres > 0 else 'backward'}"
                for wheel, metres in zip(SIDES, seen, strict=True)
                if abs(metres) > _VISIBLE_M
            ]
            answer = self.person.choose(
                "Which wheel turned, and which way? (The robot's own left and right.)",
                [*answers, "neither", "both", _AGAIN],
                "both" if len(moved) == 2 else "".join(moved) or "neither",
            )
        return Turn(answer.split()[0], -1 if answer.endswith("backward") else 1, counts)

    def _reverses(self, side: str, axle: str, forward: Turn, counted: bool) -> bool:
        if not counted:
            back = self._watch(side, -1, axle)
            return (back.wheel, back.direction) == (forward.wheel, -forward.direction)
        counts = self._spin(*_only(side, -1), axle=axle)[0]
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
