"""The board's controller on a computer: for your own simulator, or a Raspberry Pi car."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from stopline import codes
from stopline.core import state
from stopline.core.decide import step
from stopline.runtime.close_up import CloseUp
from stopline_host.config import RobotConfig, load_robot, robot_path, settings_document
from stopline_host.errors import StoplineError
from stopline_host.model import load_model
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile
from stopline_host.runs.writer import LogWriter

_MOST_COUNTS = 4095  # in one step of the core
_FARTHEST_M = 100  # a reading past this is surely in another unit
_NO_READING = ((0, codes.NO_READING, 0),)


class Decision(NamedTuple):
    left: float  # what to give each motor, from -1 to 1; two zeros mean the brake
    right: float
    reason: str
    braking: bool
    latched: bool
    distance_m: float | None  # the gap ahead; None with nothing in sight


class Controller:
    """The same core that a board runs, for a kit or a robot.toml.

    Call `step` whenever a reading arrives, and about every 20 ms in between. With `log`, every
    step goes to that new file, which `close` or the end of a `with` block finishes.
    """

    def __init__(
        self,
        robot: str | Path | RobotConfig,
        log: str | Path | None = None,
        *,
        rule: Rule | None = None,
        neuron: Neuron | None = None,
        shadow: bool = False,
        board_id: str | None = None,
    ) -> None:
        config = robot if isinstance(robot, RobotConfig) else load_robot(robot)
        fitted_on = None
        if config.model and not neuron:  # the one that deploy remembers, beside robot.toml
            path = None if isinstance(robot, RobotConfig) else robot_path(robot)
            model = load_model((path.resolve().parent if path else Path()) / config.model)
            neuron, fitted_on = model.neuron, model.summary
        settings = settings_document(
            config,
            board_id=board_id,
            neuron=neuron or Neuron(),
            fitted_on=fitted_on,
            shadow=shadow,
            rule=rule,
        )
        self.profile = Profile.from_stored(settings["profile"])
        self.periods_s = {sensor.name: sensor.period_s for sensor in self.profile.sensors}
        self._numbers = {name: number for number, name in enumerate(self.periods_s)}
        self._state: Any = list(state.new_state(settings["params"]))  # quicker than an array
        self._time_s = -math.inf
        self._start_s: int | None = None  # the whole second at or before the first step
        self._events = 0
        self._close_ups: list[CloseUp] = []
        self._closed = False
        self._log: LogWriter | None = None
        if log is not None:
            self._open_log(Path(log), settings, board_id or "computer")

    def _open_log(self, path: Path, settings: dict[str, Any], board: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("ab")
        if self._file.tell():
            self._file.close()
            raise StoplineError(f"{path} already exists; give the log a new name, or delete it")
        self._log = LogWriter(self._write, self._state, settings, board, os.urandom(6))

    def _write(self, chunk: bytes) -> None:
        self._file.write(chunk)
        self._file.flush()  # so that a program which is killed loses only its last block

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Finish the log. No step may follow."""
        log, self._log, self._closed = self._log, None, True
        if log:
            with self._file:
                log.end()

    def resume(self) -> None:
        """At the next step, clear a latch, or end the memory of a thing that has fallen silent."""
        self._events |= codes.RESUME

    def close_up(self, gap_mm: float) -> CloseUp:
        """Inside this `with` block, slow down so as to end at that gap. With 0 it may touch."""
        return CloseUp(self._state, self._close_ups, gap_mm, lambda: None)

    @property
    def distances_m(self) -> dict[str, float | None]:
        """What each sensor has in sight."""
        gaps_mm = {name: state.distance_mm(self._state, n) for name, n in self._numbers.items()}
        return {name: None if mm is None else mm / 1000 for name, mm in gaps_mm.items()}

    def step(
        self,
        time_s: float,
        request: tuple[float, float],
        readings: Mapping[str, float] | None = None,
        counts: tuple[int, int] = (0, 0),
        bumper: bool = False,
    ) -> Decision:
        """Decide what the motors get.

        `readings` holds only what is new, by sensor: metres, `math.inf` for nothing in range, or
        0 for too close. `counts` are each encoder's since the last step, positive forward.
        """
        if self._closed:
            raise ValueError("this Controller is closed; step it inside its `with` block")
        if not math.isfinite(time_s):
            raise ValueError(f"time_s is {time_s}; give the time in seconds")
        if time_s < self._time_s:
            raise ValueError(f"time_s is {time_s}, after {self._time_s}; time must go forward")
        left, right = _pair(request, 1, "request", "two numbers from -1 to 1")
        left_counts, right_counts = map(
            round, _pair(counts, _MOST_COUNTS, "counts", "each wheel's counts since the last step")
        )
        if self.profile.encoders == "single":  # the core takes their direction from the motors
            left_counts, right_counts = abs(left_counts), abs(right_counts)
        news = [self._reading(*each) for each in readings.items()] if readings else _NO_READING

        s = self._state
        self._time_s = time_s
        if self._start_s is None:
            self._start_s = math.floor(time_s)
        s[state.NOW_MS] = round((time_s - self._start_s) * 1000) & codes.TICKS_MASK
        s[state.WANT_LEFT], s[state.WANT_RIGHT] = round(left * 100), round(right * 100)
        for s[state.SENSOR], s[state.STATUS], s[state.RANGE_MM] in news:
            s[state.LEFT_COUNTS], s[state.RIGHT_COUNTS] = left_counts, right_counts
            s[state.EVENTS] = self._events | (codes.BUMPER if bumper else 0)
            step(s)
            if self._log:
                self._log.record()
            left_counts = right_counts = self._events = 0

        reason = s[state.REASON]
        gap_mm = s[state.sensor_ahead(s) + state.DISTANCE_MM]
        return Decision(
            s[state.LEFT_DUTY] / 100,
            s[state.RIGHT_DUTY] / 100,
            codes.REASONS[reason],
            reason >= codes.FIRST_BRAKING,
            reason >= codes.FIRST_LATCHED,
            None if gap_mm == state.NOTHING else gap_mm / 1000,
        )

    def _reading(self, name: str, range_m: float) -> tuple[int, int, int]:
        """The sensor's number, the status, and the range in mm."""
        if name not in self._numbers:
            raise ValueError(f"no sensor is named {name!r}; there is {', '.join(self._numbers)}")
        number = self._numbers[name]
        if range_m is None or _FARTHEST_M < range_m < math.inf:
            raise ValueError(
                f"the reading of {name!r} is {range_m}; give metres, or math.inf for nothing in "
                "range, and leave out a sensor that has nothing new"
            )
        if not range_m >= 0:  # NaN too: like a broken sensor, it brakes the robot if it lasts
            return number, codes.FAULT, 0
        if range_m * 1000 > state.FAR_MM:
            return number, codes.CLEAR, 0
        return (number, codes.VALID, round(range_m * 1000)) if range_m else (number, codes.NEAR, 0)


def _pair(values: tuple[float, float], most: int, name: str, wanted: str) -> tuple[float, float]:
    try:
        left, right = values
        if -most <= left <= most and -most <= right <= most:
            return left, right
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} is {values!r}; give {wanted}")
