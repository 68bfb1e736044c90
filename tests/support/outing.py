"""A robot that feeds the real core and a recorder. MicroPython runs this file too."""

from stopline import codes
from stopline.core import decide, state


def feed(s, now_ms, status, range_mm, left=0, right=0, want_left=0, want_right=0, events=0):
    """Write a step's inputs into the state."""
    s[state.NOW_MS], s[state.STATUS], s[state.RANGE_MM] = now_ms, status, range_mm
    s[state.LEFT_COUNTS], s[state.RIGHT_COUNTS] = left, right
    s[state.WANT_LEFT], s[state.WANT_RIGHT], s[state.EVENTS] = want_left, want_right, events


class Outing:
    """Drives on a line with a noisy 100 Hz sensor, and saves when the runtime would."""

    def __init__(self, params, make_log, start_ms=0):
        self.state = state.new_state(params)
        self.log = make_log(self.state, start_ms)
        self.now_ms = start_ms
        self.steps = []  # each step's inputs and outputs
        self.wall_mm = 6000
        self._speed_mm_s = 0
        self._seed = 1

    def step(self, want=0, events=0):
        self.now_ms = (self.now_ms + 10) % 2**30
        self._seed = (self._seed * 75 + 74) % 65537
        self.wall_mm -= self._speed_mm_s // 100
        range_mm = self.wall_mm + self._seed % 21 - 10
        s = self.state
        feed(s, self.now_ms, codes.VALID, range_mm, 0, 0, want, want, events)
        decide.step(s)
        self.log.record()
        self.steps.append(tuple(s[: state.FIELDS]))
        self._speed_mm_s = s[state.LEFT_DUTY] * 10
        return s[state.REASON]

    def wait(self, seconds):
        for _ in range(int(seconds * 100)):
            self.step()

    def cruise(self, seconds):
        """Quiet driving, behind a leader that keeps its distance."""
        for _ in range(int(seconds * 100)):
            self.wall_mm = 6000
            self.step(40)

    def meet_wall(self):
        """Drive until the controller brakes, and return the number of that step."""
        self.wall_mm = 1500
        while not codes.FIRST_BRAKING <= self.step(40) < codes.FIRST_WAITING:
            pass
        braked = len(self.steps) - 1
        for _ in range(80):
            self.step(40)
        return braked

    def save(self):
        self.step(0, codes.PAUSED)
        self.log.save()
