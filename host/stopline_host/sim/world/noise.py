"""How range sensors err, from public recordings (docs/scenarios.md). Runs on MicroPython too."""

import math

_SOUND_MPS = 343.0


class Rng:
    """A seeded generator that gives the same numbers on CPython and MicroPython (MINSTD)."""

    def __init__(self, seed: int) -> None:
        # Squaring sets neighbouring seeds apart, which a linear generator alone does not.
        mixed = (seed + 0x9E3779B9) % 2147483647
        for _ in range(3):
            mixed = (mixed * mixed + 12345) % 2147483647
        self._state = mixed or 1

    def random(self) -> float:
        self._state = state = self._state * 48271 % 2147483647
        return state / 2147483647

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.random()

    def gauss(self, mean: float, sigma: float) -> float:
        radius = math.sqrt(-2 * math.log(self.random()))
        return mean + sigma * radius * math.cos(2 * math.pi * self.random())


class Sensor:
    """Each band is (up to metres, sigma, share too short, share too long, share dropped)."""

    def __init__(
        self,
        period_s: float,
        blind_m: float,
        bands: "tuple[tuple[float, float, float, float, float], ...]",
        bias_m: float = 0.0,
        ghost_span: "tuple[float, float]" = (0.25, 0.95),
        bursts: "tuple[float, ...]" = (1.0,),
        step_m: float = 0.0,
    ) -> None:
        self.period_s = period_s
        self.blind_m = blind_m
        self.bands = bands
        self.reach_m = bands[-1][0]
        self.bias_m = bias_m
        self.ghost_span = ghost_span  # a short reading, as a share of the true range
        self.bursts = bursts  # how often short readings come 1, 2, 3 ... in a row
        self.step_m = step_m  # readings are whole multiples of this, if it is given

    def quiet(self, step_m: float) -> "Sensor":
        """The best of its kind: 1 mm of noise in coarse steps, so that readings often repeat."""
        bands = ((self.reach_m, 0.001, 0.0, 0.0, 0.0),)
        return Sensor(self.period_s, self.blind_m, bands, step_m=step_m)


# Of 501 bursts, 16 were 4 to 10 long; their split here is assumed.
_SONAR_BURSTS = tuple(count / 501 for count in (392, 66, 27, 7, 3, 2, 1, 1, 1, 1))
# No recording of a Benewake sensor was found: wrong readings are a LIDAR-Lite's.
_LIDAR_BANDS = ((1.0, 0.011, 0.01, 0.0, 0.0), (2.0, 0.02, 0.02, 0.0, 0.0))

_SONAR = Sensor(
    0.065,
    0.02,
    (
        (0.5, 0.002, 0.01, 0.0, 0.0),
        (1.0, 0.004, 0.05, 0.0, 0.0),
        (1.5, 0.005, 0.075, 0.0, 0.0),
        (2.0, 0.006, 0.11, 0.0, 0.0),
        (2.5, 0.008, 0.17, 0.01, 0.0),
        (3.0, 0.010, 0.32, 0.04, 0.0),
        (4.0, 0.012, 0.46, 0.08, 0.0),
    ),
    bias_m=-0.02,
    bursts=_SONAR_BURSTS,
)
SONARS = ("hc-sr04", "parallax-ping", "grove-ultrasonic")  # only the first has been recorded

SENSORS = {name: _SONAR for name in SONARS} | {
    # Not recorded. The data sheet gives 4% at 1.2 m from a white wall; nearer is taken as 2 to 3%.
    "vl53l0x": Sensor(
        0.031,
        0.04,
        (
            (0.3, 0.005, 0.0, 0.0, 0.0),
            (0.6, 0.012, 0.0, 0.0, 0.0),
            (0.9, 0.027, 0.0, 0.0, 0.0),
            (1.2, 0.048, 0.0, 0.0, 0.06),
        ),
    ),
    "vl53l1x": Sensor(
        0.04,
        0.04,
        (
            (1.5, 0.011, 0.0, 0.0, 0.0),
            (2.0, 0.024, 0.0, 0.0, 0.0),
            (2.5, 0.041, 0.0, 0.0, 0.0),
            (3.6, 0.156, 0.01, 0.0, 0.0),
        ),
        ghost_span=(0.7, 0.9),
    ),
    "vl53l1x-daylight": Sensor(
        0.04,
        0.04,
        (
            (1.0, 0.005, 0.0, 0.0, 0.0),
            (1.5, 0.024, 0.0, 0.0, 0.0),
            (2.0, 0.048, 0.0, 0.0, 0.01),
            (2.5, 0.121, 0.0, 0.0, 0.22),
            (3.0, 0.121, 0.0, 0.0, 0.41),
        ),
    ),
    "tf-luna": Sensor(
        0.01,
        0.2,
        _LIDAR_BANDS + ((8.0, 0.034, 0.03, 0.0, 0.0),),  # noqa: RUF005
        ghost_span=(0.35, 0.51),
        bursts=(0.875, 0.125),
    ),
    "tfmini-s": Sensor(
        0.01,
        0.1,
        _LIDAR_BANDS + ((12.0, 0.034, 0.03, 0.0, 0.0),),  # noqa: RUF005
        ghost_span=(0.35, 0.51),
        bursts=(0.875, 0.125),
    ),
    "lesson": Sensor(0.02, 0.0, ((8.0, 0.4, 0.0, 0.0, 0.0),)),
}


class RangeNoise:
    """One sensor's readings. `correct` tells whether the last was the true range plus noise."""

    def __init__(self, sensor: Sensor, rng: Rng) -> None:
        self.sensor = sensor
        self.rng = rng
        self.correct = False
        self._ghosts_left = 0
        self._after_burst = False
        self._mean_burst = sum((i + 1) * share for i, share in enumerate(sensor.bursts))

    def measure(self, true_m: "float | None") -> "float | None":
        """The reading in metres, or None when the sensor sees nothing."""
        sensor, rng = self.sensor, self.rng
        self.correct = False
        if true_m is None or true_m > sensor.reach_m:
            return None
        for band in sensor.bands:
            if true_m <= band[0]:
                break
        _, sigma_m, short, long, dropped = band
        if short and self._is_ghost(short):
            return true_m * rng.uniform(*sensor.ghost_span)
        if long and rng.random() < long / (1 - short):
            far_m = rng.uniform(true_m, 8.0)
            return far_m if far_m <= sensor.reach_m else None
        if dropped and rng.random() < dropped:
            return None
        self.correct = True
        seen_m = rng.gauss(true_m + sensor.bias_m, sigma_m)
        if sensor.step_m:
            seen_m = round(seen_m / sensor.step_m) * sensor.step_m
        return seen_m if seen_m > 0 else 0.0

    def _is_ghost(self, share: float) -> bool:
        if not self._ghosts_left:
            if self._after_burst:  # or two bursts would count as one longer one
                self._after_burst = False
                return False
            if self.rng.random() >= share / (self._mean_burst * (1 - share)):
                return False
            draw = self.rng.random()
            for chance in self.sensor.bursts:
                self._ghosts_left += 1
                draw -= chance
                if draw < 0:
                    break
        self._ghosts_left -= 1
        self._after_burst = True
        return True


class Rug:
    """The pile of a rug answers the lower edge of a sonar's cone, always from about one range."""

    def __init__(self, range_m: float, share: float, rng: Rng) -> None:
        self.range_m, self.share, self._rng = range_m, share, rng

    def echo_m(self, time_s: float) -> float:
        heard = self._rng.random() < self.share
        return self._rng.gauss(self.range_m, 0.03) if heard else math.inf


class OtherSonar:
    """A classmate's sonar. A ping that arrives while ours is listening passes for an echo."""

    def __init__(self, period_s: float, share: float, rng: Rng) -> None:
        self.period_s, self.share, self._rng = period_s, share, rng
        self._next_s = rng.uniform(0.0, period_s)

    def echo_m(self, time_s: float) -> float:
        while self._next_s < time_s:
            self._next_s += self.period_s + self._rng.uniform(-0.001, 0.001)
        heard = self._rng.random() < self.share
        return (self._next_s - time_s) * _SOUND_MPS / 2 if heard else math.inf
