"""The core on a straight track, with ideal parts that a test can spoil one at a time."""

from itertools import pairwise

from stopline import codes
from stopline.core import state
from stopline.core.decide import step
from stopline_host.fold import fold
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile, SensorProfile
from stopline_host.sim.world.physics import Wheel

KIT_RULE = Rule(0.2, 0.5)
ENCODERS = {"encoders": "quadrature", "metres_per_count": 0.0005}
SILENCE = codes.CLEAR, 0


def no_echo(_gap_mm):
    return SILENCE


class Rig:
    """A sonar that pings every third step of 20 ms, and as many `others` as there are facings.

    `sensors[n]` turns the true gap in mm into (status, range); `counter` spoils the counts.
    """

    def __init__(self, gap_m=2.0, rule=KIT_RULE, now_ms=0, others=(), **figures):
        sensors = [SensorProfile(f"at {deg}", deg, 0.06, noise_m=0.005) for deg in (0, *others)]
        profile = Profile(tuple(sensors), brake_lag_s=0.15, creep_duty=0.2)
        self.profile = profile.with_figures(**figures)
        self.state = list(state.new_state(fold(self.profile, Neuron(), rule)))
        self.wheels = [Wheel(1.0, 0.0, 0.2, 0.15, 4.0, 0.2) for _ in "lr"]
        self.rolled_m = [0.0, 0.0]
        self.gap_m, self.obstacle_mps, self.now_ms = gap_m, 0.0, now_ms
        self.sensors = [self.honest] + [no_echo] * len(others)
        self.counter = lambda left, right: (left, right)
        self.want, self.duties, self.levels = (0, 0), (0, 0), 0
        self.reasons = []
        self._every = max(1, round(self.profile.front.period_s / 0.02))

    def hears(self, sensor, number=0):
        self.sensors[number] = sensor
        return self

    def honest(self, gap_mm):
        jitter_mm = len(self.reasons) // self._every % 2
        return (codes.VALID, gap_mm + jitter_mm) if gap_mm < 4000 else SILENCE

    def step(self, events=0):
        counts = []
        for side, (wheel, duty) in enumerate(zip(self.wheels, self.duties, strict=True)):
            travel_m = wheel.advance(duty / 100, 1.0, 0.02)
            before = round(self.rolled_m[side] / 0.0005)
            self.rolled_m[side] += travel_m
            counts.append(round(self.rolled_m[side] / 0.0005) - before)
            self.gap_m += (self.obstacle_mps * 0.02 - travel_m) / 2
        self.now_ms = (self.now_ms + 20) % 2**30
        s, number = self.state, len(self.reasons) % self._every
        s[state.NOW_MS], s[state.EVENTS] = self.now_ms, events | self.levels
        s[state.SENSOR], s[state.STATUS], s[state.RANGE_MM] = 0, codes.NO_READING, 0
        if number < len(self.sensors):
            s[state.SENSOR] = number
            reading = self.sensors[number](max(0, round(self.gap_m * 1000)))
            s[state.STATUS], s[state.RANGE_MM] = reading
        s[state.LEFT_COUNTS], s[state.RIGHT_COUNTS] = self.counter(*counts)
        s[state.WANT_LEFT], s[state.WANT_RIGHT] = self.want
        step(s)
        self.duties = s[state.LEFT_DUTY], s[state.RIGHT_DUTY]
        self.reasons.append(codes.REASONS[s[state.REASON]])
        return self.reason

    def run(self, seconds, want=None):
        self.want = want or self.want
        for _ in range(round(seconds * 50)):
            self.step()
        return self

    def until(self, reason, seconds=20):
        """Seconds until that reason is given."""
        for count in range(1, round(seconds * 50)):
            if self.step() == reason:
                return count / 50
        raise AssertionError(f"never {reason}: {list(dict.fromkeys(self.reasons))}")

    def read(self, *ranges_mm):
        """The reason after each of these readings; None is a ping that hears what is there."""
        sensor, reasons = self.sensors[0], []
        for range_mm in ranges_mm:
            while len(self.reasons) % self._every:
                self.step()
            if range_mm is not None:
                self.hears(lambda _, range_mm=range_mm: (codes.VALID, range_mm))
            reasons.append(self.step())
            self.hears(sensor)
        return reasons

    def close_up(self, gap_mm):
        self.state[state.CLOSE_UP_MM] = gap_mm
        return self

    def __getitem__(self, output):
        """One of the step's outputs, by its name in state.py."""
        return self.state[getattr(state, output)]

    @property
    def reason(self):
        return self.reasons[-1]

    @property
    def distance_mm(self):
        return state.distance_mm(self.state, 0)

    @property
    def speed_mps(self):
        return sum(wheel.speed_mps for wheel in self.wheels) / 2

    @property
    def stops(self):
        braking = [codes.REASONS.index(r) >= codes.FIRST_BRAKING for r in self.reasons]
        return sum(now and not then for then, now in pairwise(braking))
