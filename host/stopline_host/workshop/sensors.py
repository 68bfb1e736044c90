"""The part of `check` that tries each range sensor."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from stopline import codes
from stopline_host.config import RobotConfig
from stopline_host.config.ranges import Range
from stopline_host.workshop.finding import Finding
from stopline_host.workshop.person import Person
from stopline_host.workshop.probe import Probe

Reading = tuple[int, int, int]  # ms, status, mm

_WALL_M, _NEAR_WALL_M, _FAR_WALL_M = 1.0, 0.25, 4.0
_BOOK_M, _FAR_BOOK_M = 0.35, 0.55  # outside every blind zone, and nearer than the wall
_SAVE_UNIT = (
    "The {} reads too near, as it does if it takes a new unit only once that is saved. "
    "Save millimetres in it? Other programs that use it will get millimetres too."
)


def check_sensors(probe: Probe, config: RobotConfig, person: Person) -> Iterator[Finding]:
    """Leaves the robot on its box. Of several, a book tells which is which; a wall cannot."""
    stand = "Stand the robot on a box with its wheels off the ground, {}and switch the battery on."
    if len(config.ranges) == 1:
        wall_m = min(_WALL_M, config.front.part.profile.reach_m)
        facing = f"facing a wall about {wall_m:g} m away, "
        person.lift(stand.format(facing), wall_m, config.front.facing_deg)
        yield _Trial(probe, config, person, config.front).finding()
        return
    person.lift(stand.format("with nothing near it, "), _WALL_M, 0)
    for sensor in config.ranges:
        if sensor.part.built_in:
            person.lift(
                f"Hold a book {100 * _BOOK_M:.0f} cm from the sensor that looks "
                f"{sensor.direction}, square to it.",
                _BOOK_M,
                sensor.facing_deg,
            )
        yield _Trial(probe, config, person, sensor).finding()


class _Trial:
    def __init__(self, probe: Probe, config: RobotConfig, person: Person, sensor: Range) -> None:
        self.probe, self.config, self.person, self.sensor = probe, config, person, sensor

    def finding(self) -> Finding:
        config, sensor, probe = self.config, self.sensor, self.probe
        wires, title = config.wiring_of(sensor), _title(config, sensor)
        if not sensor.part.built_in:
            return Finding("note", f"{title}: not checked, since your program supplies it")
        readings = probe("listen", wires)
        if (
            sensor.part.must_save_unit
            and _usual_m(readings) < _BOOK_M / 2
            and self.person.agrees(_SAVE_UNIT.format(sensor.sensor))
        ):
            probe("save_lidar", wires)
            readings = probe("listen", wires)
        if all(status == codes.FAULT for _, status, _ in readings[len(readings) // 4 :]):
            return self._silent()
        if sensor.interrupt is not None and not probe("interrupt_follows", wires):
            return Finding(
                "FAULT",
                f"interrupt pin silent. Check that {_route(config, sensor, ['interrupt'])}, "
                "or delete `interrupt` from robot.toml.",
            )
        if _usual_m(readings) > _FAR_BOOK_M and (other := self._sees_the_book()):
            return Finding(
                "FAULT",
                f"sensors mixed up: the one that looks {sensor.direction} is wired as "
                f'"{other.name}". Exchange their wires, or their pins in robot.toml.',
            )
        return judge_readings(config, sensor, readings, probe.board.id)

    def _sees_the_book(self) -> Range | None:
        """Of the other sensors, the one to which it is nearest."""
        others = [s for s in self.config.ranges if s is not self.sensor and s.part.built_in]
        seen = [
            (_usual_m(self.probe("listen", self.config.wiring_of(other))), other)
            for other in others
        ]
        range_m, other = min(seen, key=lambda pair: pair[0], default=(math.inf, None))
        return other if range_m < _FAR_BOOK_M else None

    def _silent(self) -> Finding:
        config, sensor = self.config, self.sensor
        keys = list(sensor.part.pins)
        if sensor.part.profile.is_sonar and self.probe("echo_is_high", sensor.wiring()):
            return Finding(
                "FAULT",
                f"echo stuck high. Switch the sensor off and on; then check that "
                f"{_route(config, sensor, keys[-1:])}, through a divider with at most 8.2 kOhm "
                "to ground.",
            )
        route = _route(config, sensor, keys)
        if len(keys) == 1 or not self.probe("answers_crossed", sensor.wiring()):
            text = (
                f"{_title(config, sensor)} silent. Check its power and ground, and that {route}."
            )
            if "xshuts" in config.wiring_of(sensor):
                text += " Check the XSHUT wire of every sensor on its bus too."
            return Finding("FAULT", text)
        first, second = keys
        changes = {
            config.key_of(sensor, key): getattr(sensor, other)
            for key, other in ((first, second), (second, first))
        }
        return Finding(
            "FAULT",
            f"{first} and {second} swapped. Exchange the two wires, so that {route}.",
            {} if sensor.bus() else changes,  # a UART's or an I2C bus's pins are fixed
        )


def judge_readings(
    config: RobotConfig, sensor: Range, readings: list[Reading], board_id: str | None = None
) -> Finding:
    """A sensor that answers, while it faces the wall, or the book if it is one of several."""
    title, kind = _title(config, sensor), sensor.sensor
    alone = len(config.ranges) == 1
    thing, far_m = ("wall", _FAR_WALL_M) if alone else ("book", _FAR_BOOK_M)
    statuses = Counter(status for _, status, _ in readings)
    if statuses[codes.FAULT] > len(readings) / 10:
        return Finding(
            "FAULT",
            f"{title} unreliable: {statuses[codes.FAULT]} of {len(readings)} readings "
            f"failed. Reseat the {kind}'s wires, check its supply, and keep it out of the sun.",
        )
    if statuses[codes.VALID] <= len(readings) / 2:
        covered = statuses[codes.NEAR] > statuses[codes.CLEAR]
        seen = "something too close to measure" if covered else "nothing"
        text = (
            f"{title} does not see the {thing}: the {kind} answers, but sees {seen}. "
            f"Aim it squarely at the {thing}, and clear any film or wires from its face."
        )
        if sensor.profile().is_sonar and not covered:
            text += (
                " If it still pings and hears nothing, suspect the module: a 5 V one may do that "
                "on 3.3 V, and so does a broken one. Try another."
            )
        return Finding("FAULT", text)
    times_ms = [ms for ms, status, _ in readings if status != codes.FAULT]
    gaps_s = [(later - earlier) / 1000 for earlier, later in pairwise(times_ms)] or [1.0]
    mean_s = sum(gaps_s) / len(gaps_s)
    period_s = config.profile_for(board_id).sensors[config.ranges.index(sensor)].period_s
    if mean_s > 1.25 * period_s:
        return Finding(
            "FAULT",
            f"{title} slow: {1 / mean_s:.0f} readings a second, where {1 / period_s:.0f} "
            "are expected. Reseat its wires; if that is its true rate, change the setting.",
            {config.period_key(sensor, board_id): round(max(gaps_s), 3)},
        )
    range_m = median(mm for _, status, mm in readings if status == codes.VALID) / 1000
    if not (_NEAR_WALL_M if alone else _BOOK_M / 2) <= range_m <= far_m:
        return Finding(
            "FAULT",
            f"{title} reads too {'far' if range_m > far_m else 'near'}: "
            f"{range_m:.2f} m. Aim it squarely at the {thing}, with nothing in between.",
        )
    return Finding(
        "ok", f"{title}: {kind}, {1 / mean_s:.0f} readings a second, {thing} at {range_m:.2f} m"
    )


def _title(config: RobotConfig, sensor: Range) -> str:
    return "range sensor" + f' "{sensor.name}"' * (len(config.ranges) > 1)


def _route(config: RobotConfig, sensor: Range, keys: list[str]) -> str:
    labels = sensor.part.pins | sensor.part.optional_pins
    wires = ", and its ".join(f"{labels[k]} goes to GPIO {getattr(sensor, k)}" for k in keys)
    which = f"{sensor.name} " * (len(config.ranges) > 1)
    return f"the {which}{sensor.sensor}'s {wires}"


def _usual_m(readings: list[Reading]) -> float:
    """The median, with nothing in sight as infinitely far."""
    seen = (codes.VALID, codes.NEAR)
    ranges_m = [mm / 1000 if status in seen else math.inf for _, status, mm in readings]
    return median(ranges_m or [math.inf])
