import pytest

from support.simulated import in_process
from support.workshop import RANGES, robot


class SensorBench:
    """A range driver on a simulated board, called as the runtime calls it."""

    def __init__(self, folder, name, noise=False, setup=None, **pins):
        setup = setup or {}
        kit = robot(setup.get("board", "pico-drv8833"), range=RANGES[name] | pins)
        self.board = in_process(folder, kit, noise=noise, **setup)
        self.world = self.board.world
        self.sensor = self.board.load("stopline.drivers").open_range(
            self.world.built["wiring"]["ranges"][0]
        )
        self.heard = []  # (seconds, status, mm)
        self.sensor.start(lambda *reading: self.heard.append((self.now_s, *reading)))
        self._tick = None
        self.longest_call_s = 0

    @property
    def now_s(self):
        return self.world.clock.now_us / 1e6

    def listen(self, seconds):
        """The (status, mm) delivered in that time."""
        first = len(self.heard)
        if not self._tick:
            self._tick = self.board.load("stopline.rp2.tick").Tick(lambda _: self.sensor.tick(0))
        for _ in range(round(seconds * 100)):
            began_s = self.now_s
            self.sensor.service()
            self.longest_call_s = max(self.longest_call_s, self.now_s - began_s)
            self.board.sleep(max(0.001, 0.01 - (self.now_s - began_s)))
        return [reading[1:] for reading in self.heard[first:]]

    def pause(self):
        """No more ticks, until the next listen()."""
        self._tick.stop()
        self._tick = None

    def statuses(self, seconds):
        return {status for status, _ in self.listen(seconds)}


@pytest.fixture
def bench(tmp_path):
    return lambda name, **options: SensorBench(tmp_path, name, **options)
