"""The core on a straight track, with ideal parts that a test can spoil one at a time."""

from stopline import codes, core
from stopline_host.fold import fold
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile
from stopline_host.sim.physics import Wheel

KIT_RULE = Rule(0.2, 0.5)
PROFILE = Profile().with_figures(
    sensor_period_s=0.02, sensor_noise_m=0.005, brake_lag_s=0.15, creep_duty=0.15
)
ENCODERS = {"encoders": "quadrature", "metres_per_count": 0.0005}


class Rig:
    """`sensor` turns the true gap in mm into (status, range); `counter` spoils the counts."""

    def __init__(self, gap_m=2.0, rule=KIT_RULE, now_ms=0, **changes):
        self.profile = PROFILE.with_figures(**changes)
        self.state = list(core.new_state(fold(self.profile, Neuron(), rule)))
        self.wheels = [Wheel(1.0, 0.0, 0.2, 0.15, 4.0, 0.2) for _ in "lr"]
        self.rolled_m = [0.0, 0.0]
        self.gap_m, self.obstacle_mps, self.now_ms = gap_m, 0.0, now_ms
        self.sensor = self.honest
        self.counter = lambda left, right: (left, right)
        self.want, self.duties, self.levels = (0, 0), (0, 0), 0
        self.reasons = []

    def honest(self, gap_mm):
        jitter_mm = len(self.reasons) % 2
        return (codes.VALID, gap_mm + jitter_mm) if gap_mm < 4000 else (codes.CLEAR, 0)

    def step(self, events=0, dt_ms=20):
        counts = []
        for side, (wheel, duty) in enumerate(zip(self.wheels, self.duties, strict=True)):
            travel_m = wheel.advance(duty / 100, 1.0, dt_ms / 1000)
            before = round(self.rolled_m[side] / 0.0005)
            self.rolled_m[side] += travel_m
            counts.append(round(self.rolled_m[side] / 0.0005) - before)
            self.gap_m += (self.obstacle_mps * dt_ms / 1000 - travel_m) / 2
        self.now_ms = (self.now_ms + dt_ms) % 2**30
        reading = self.sensor(max(0, round(self.gap_m * 1000)))
        inputs = (*reading, *self.counter(*counts), *self.want, events | self.levels)
        self.decision = core.step(self.state, self.now_ms, *inputs)
        self.duties = codes.duties(self.decision)
        self.reasons.append(codes.REASONS[self.decision & codes.REASON_MASK])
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
        """One step for each of these readings, then back to the sensor as it was."""
        sensor, reasons = self.sensor, []
        for range_mm in ranges_mm:
            self.sensor = lambda _, range_mm=range_mm: (codes.VALID, range_mm)
            reasons.append(self.step())
        self.sensor = sensor
        return reasons

    @property
    def reason(self):
        return self.reasons[-1]

    @property
    def speed_mps(self):
        return sum(wheel.speed_mps for wheel in self.wheels) / 2

    @property
    def stops(self):
        braking = [codes.REASONS.index(r) >= codes.FIRST_BRAKING for r in self.reasons]
        return sum(now and not then for then, now in zip(braking, braking[1:], strict=False))  # noqa: RUF007
