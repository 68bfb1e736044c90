"""The board's controller on a computer: for your own simulator, or a Raspberry Pi car."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from stopline import codes
from stopline.core import state
from stopline.core.decide import step
from stopline_host.config import RobotConfig, load_robot
from stopline_host.fold import fold
from stopline_host.neuron import Neuron, Rule

_MOST_COUNTS = 4095  # in one step of the core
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

    Call `step` whenever a reading arrives, and about every 20 ms in between.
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
        self.profile = config.profile_for(board_id, shadow)
        self.periods_s = {sensor.name: sensor.period_s for sensor in self.profile.sensors}
        self._numbers = {name: number for number, name in enumerate(self.periods_s)}
        parameters = fold(self.profile, neuron or Neuron(), rule or config.stop_rule())
        self._state = list(state.new_state(parameters))
        self._time_s = -math.inf
        self._events = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Finish the log."""

    def resume(self) -> None:
        """At the next step, clear a latch, or end the memory of a thing that has fallen silent."""
        self._events |= codes.RESUME

    @contextmanager
    def close_up(self, gap_mm: float) -> Iterator[None]:
        """Inside this block, slow down so as to end at that gap. With 0 the robot may touch."""
        before = self._state[state.CLOSE_UP_MM]
        self._state[state.CLOSE_UP_MM] = round(gap_mm)
        try:
            yield
        finally:
            self._state[state.CLOSE_UP_MM] = before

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
        if not self._time_s <= time_s < math.inf:
            raise ValueError(f"time_s is {time_s}, after {self._time_s}; time must go forward")
        left, right = request
        if not (-1 <= left <= 1 and -1 <= right <= 1):
            raise ValueError(f"the request is {request}; give two numbers from -1 to 1")
        left_counts, right_counts = map(round, counts)
        if abs(left_counts) > _MOST_COUNTS or abs(right_counts) > _MOST_COUNTS:
            raise ValueError(f"the counts are {counts}; give only those since the last step")
        if self.profile.encoders == "single":  # the core takes their direction from the motors
            left_counts, right_counts = abs(left_counts), abs(right_counts)
        news = [self._reading(*each) for each in readings.items()] if readings else _NO_READING

        s = self._state
        self._time_s = time_s
        s[state.NOW_MS] = round(time_s * 1000) & codes.TICKS_MASK
        s[state.WANT_LEFT], s[state.WANT_RIGHT] = round(left * 100), round(right * 100)
        for s[state.SENSOR], s[state.STATUS], s[state.RANGE_MM] in news:
            s[state.LEFT_COUNTS], s[state.RIGHT_COUNTS] = left_counts, right_counts
            s[state.EVENTS] = self._events | (codes.BUMPER if bumper else 0)
            step(s)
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
        if not range_m >= 0:  # NaN too: like a broken sensor, it brakes the robot if it lasts
            return number, codes.FAULT, 0
        if range_m * 1000 > state.FAR_MM:
            return number, codes.CLEAR, 0
        return (number, codes.VALID, round(range_m * 1000)) if range_m else (number, codes.NEAR, 0)
