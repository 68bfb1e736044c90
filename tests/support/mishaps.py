"""A drive at a wall, on the simulated robot, during which something goes wrong."""

import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from stopline import codes
from stopline_host.config import kit_table
from stopline_host.runs import read_run
from support.simulated import BRAKED, in_process

RANGE_WIRES = {
    "hc-sr04": {"trigger": 2, "echo": 3},
    "parallax-ping": {"signal": 2},
    "tf-luna": {"tx": 4, "rx": 5},
    "tfmini-s": {"tx": 4, "rx": 5},
    "vl53l0x": {"sda": 4, "scl": 5},
    "vl53l1x": {"sda": 4, "scl": 5},
}
DEATHS = [(sensor, "sensor unplugged") for sensor in RANGE_WIRES] + [
    ("hc-sr04", "echo latched"),
    ("parallax-ping", "echo latched"),
    ("tf-luna", "garbage"),
    ("tfmini-s", "half frames"),
    ("vl53l0x", "bus stuck"),
    ("vl53l1x", "bus stuck"),
]
WALL_M = 1.1
APPROACH_S = 1.2  # an undisturbed drive has not begun to brake by then
HOLDS = set(codes.REASONS[codes.FIRST_BRAKING : codes.FIRST_WAITING])


def kit(sensor="hc-sr04", encoders=True, **more):
    table = kit_table("pico-drv8833") | {"range": {"sensor": sensor, **RANGE_WIRES[sensor]}}
    if not encoders:
        del table["encoders"]
    return table | more


def sonars(count, **more):
    """They are named s0, s1 and so on, and look ahead, behind, left and right."""
    places = [(0, 2, 3), (180, 16, 17), (90, 18, 19), (-90, 20, 21)][:count]
    ranges = [
        {"name": f"s{n}", "sensor": "hc-sr04", "facing_deg": deg, "trigger": trigger, "echo": echo}
        for n, (deg, trigger, echo) in enumerate(places)
    ]
    return kit(**more) | {"range": ranges}


def dead_sensor_limit_s(sensor, death):
    """By the rate at which the drivers really read, not by the profile's allowance for jitter."""
    if death == "echo latched":
        return 0.25  # until then, it may be a healthy clone
    period_s = {"vl53l0x": 0.035, "vl53l1x": 0.04, "tf-luna": 0.01, "tfmini-s": 0.01}.get(
        sensor, 0.06
    )
    return max(3 * period_s, 0.05)


def moments(count, until_s=APPROACH_S):
    """Spread over the drive by the golden ratio, so never in step with a tick or a sensor."""
    return [round(until_s * (0.02 + 0.618034 * index) % until_s, 4) for index in range(count)]


def program(body="time.sleep(3)", effort=0.6):
    lines = "".join(f"    {line}\n" for line in body.strip("\n").splitlines())
    return (
        "import machine, sys, time\nfrom stopline import Robot\nwith Robot() as robot:\n"
        f"    robot.drive({effort}, {effort})\n{lines}"
    )


def logged_reasons(folder):
    """What the saved runs say, in order and without repeats."""
    reasons = []
    for path in sorted(folder.glob("runs/*.stoplog")):
        for index in read_run(path).reason:
            if reasons[-1:] != [codes.REASONS[index]]:
                reasons.append(codes.REASONS[index])
    return reasons


def drives_s(world):
    """How long each spell of driving lasted."""
    spells, since_s = [], None
    for time_s, *motors in world.history()["motors"]:
        if "drive" in motors:
            since_s = since_s or time_s
        elif since_s:
            spells.append(time_s - since_s)
            since_s = None
    return spells


def drives_begun(world):
    driving = [False] + ["drive" in motors for _, *motors in world.history()["motors"]]
    return sum(now and not before for before, now in pairwise(driving))


@dataclass
class Outcome:
    raised: BaseException | None
    printed: str
    reasons: list[str]
    state: dict
    changes: list  # of the motors since the mishap: seconds after it, and whether either drives
    was_driving: bool

    @property
    def last_reason(self):
        """Before the program's end, and apart from the pause that saves the log."""
        return [r for r in self.reasons if r not in ("idle", "saving log", "waiting for sensor")][
            -1
        ]

    @property
    def brake_delay_s(self):
        if not self.was_driving:
            return 0.0
        return next(time_s for time_s, drives in self.changes if not drives)

    @property
    def set_off_again(self):
        return any(drives for time_s, drives in self.changes if time_s > self.brake_delay_s)

    @property
    def ends_safely(self):
        state = self.state
        return state["motors"] == BRAKED and not state["collisions"] and not state["watchdog_ms"]


def drive(mishap, at_s, table=None, source=None, wall_m=WALL_M, **setup):
    """Calls mishap(world) that long after the wheels start."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        board = in_process(folder, table or kit(), seed=round(at_s * 1e4) + 1, **setup)
        world = board.world
        world.face_wall(wall_m)
        struck = []

        def strike():
            struck.append(world.state())
            mishap(world)

        world.when_moving(at_s, strike)
        raised = board.run(source or program(), seconds=30)
        assert struck, f"the robot never moved: {board.output}"
        changes = [
            (time_s - struck[0]["time_s"], "drive" in motors)
            for time_s, *motors in world.history()["motors"]
            if time_s >= struck[0]["time_s"]
        ]
        was_driving = "drive" in struck[0]["motors"]
        reasons = logged_reasons(folder)
        return Outcome(raised, board.output, reasons, world.state(), changes, was_driving)


def fault(name, for_s=None):
    def strike(world):
        world.fault(name)
        if for_s:
            world.after(for_s, "fault", name, False)

    return strike


# Each label makes a save due, which must not cut into littlefs's work on the program's own file.
WRITES_AS_SAVES_FALL_DUE = """
from stopline import Robot, codes
with Robot() as robot:
    for lap in range(60):
        with open("notes", "wb") as file:
            file.write(bytes([lap]) * 40)
            robot._session.loop.signal(codes.MARK_MISS)
        with open("notes", "rb") as file:
            assert file.read() == bytes([lap]) * 40
    print(robot.error)
"""
