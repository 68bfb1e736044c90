"""Simulated robots for the tests of the drivers, `check` and `calibrate`."""

from stopline_host.config import KITS, kit_table
from stopline_host.runs import read_run
from stopline_host.sim.world.physics import Wheel
from stopline_host.workshop.calibrate import PRESS_TO_READY_S, START, preparation, start_gap_m
from stopline_host.workshop.fit import fit_calibration
from support.simulated import in_process, robot_config

RANGES = {
    "hc-sr04": {"sensor": "hc-sr04", "trigger": 2, "echo": 3},
    "parallax-ping": {"sensor": "parallax-ping", "signal": 2},
    "grove-ultrasonic": {"sensor": "grove-ultrasonic", "signal": 2},
    "tf-luna": {"sensor": "tf-luna", "tx": 4, "rx": 5},
    "tfmini-s": {"sensor": "tfmini-s", "tx": 4, "rx": 5},
    "vl53l0x": {"sensor": "vl53l0x", "sda": 4, "scl": 5},
    "vl53l1x": {"sensor": "vl53l1x", "sda": 4, "scl": 5},
    "vl53l1x, wired": {"sensor": "vl53l1x", "sda": 4, "scl": 5, "interrupt": 3},
}
ONE_BUS = [
    RANGES[kind] | {"name": name, "facing_deg": facing, "xshut": xshut}
    for kind, name, facing, xshut in (
        ("vl53l0x", "front", 0, 2),
        ("vl53l1x", "rear", 180, 3),
        ("vl53l0x", "left", 90, 16),
    )
]


def robot(kit="pico-drv8833", **tables):
    return kit_table(kit) | tables


SONARS = [
    RANGES["hc-sr04"] | {"name": name, "facing_deg": facing, "trigger": pin, "echo": pin + 1}
    for name, facing, pin in (("left", 40, 4), ("front", 0, 2), ("rear", 180, 16))
]
_SLOTTED = {
    "kind": "single", "left": [10], "right": [12], "counts_per_turn": 20, "wheel_diameter_mm": 66,
}  # fmt: skip
# Each robot.toml, and how the body differs from its kit's.
ROBOTS = {name: (robot(name), {}) for name in KITS} | {
    "slotted discs": (robot(encoders=_SLOTTED), {}),
    "tf-luna, no encoders": (robot("pico-l298n", range=RANGES["tf-luna"]), {}),
    "vl53l1x": (robot(range=RANGES["vl53l1x"]), {}),
    "vl53l1x, no encoders": (robot("pico-l298n", range=RANGES["vl53l1x"]), {}),
    "three sonars": (robot("pico-l298n", range=SONARS), {}),
    "weak brakes": (robot("pico-l298n"), {"brake_lag_s": 0.8, "rolling_mps2": 0.2}),
    "slippery floor": (robot(), {"grip_mps2": 0.8}),
}


def make_runs(folder, kit, presses=6, prepare=lambda world: None, **setup):
    """Do as `calibrate` tells its user to. Returns the world, and the runs."""
    board, config = in_process(folder, kit, **setup), robot_config(kit)
    for press in range(presses):
        board.world.after(PRESS_TO_READY_S * press + 0.1, "face_wall", start_gap_m(config))
        board.world.after(PRESS_TO_READY_S * press + 0.8, "press_button")
    prepare(board.world)
    failure = board.run(preparation(config) + START, seconds=PRESS_TO_READY_S * presses)
    assert failure is None or isinstance(failure, KeyboardInterrupt), board.output
    return board.world, [read_run(path) for path in sorted(folder.glob("runs/*"))]


def calibrated(folder, kit, **setup):
    world, runs = make_runs(folder, kit, **setup)
    return world, robot_config(kit).profile_for().with_figures(**fit_calibration(runs).figures)


def true_stop_m(figures, speed_mps):
    names = ("top_speed_mps", "start_duty", "lag_s", "brake_lag_s", "grip_mps2", "rolling_mps2")
    wheel = Wheel(*(figures[name] for name in names))
    wheel.speed_mps, travel_m = speed_mps, 0.0
    while wheel.speed_mps > 0:
        travel_m += wheel.advance(0, 1, 0.002)
    return travel_m


def curve_errors(profile, figures):
    """From a tenth of the true top speed to all of it: the least that the curve is over the
    truth, in metres, and the most, as a share of the larger of 25% and 3 cm."""
    speeds = [figures["top_speed_mps"] * tenth / 10 for tenth in range(1, 11)]
    pairs = [(profile.stopping_distance_m(v), true_stop_m(figures, v)) for v in speeds]
    return (
        min(curve - truth for curve, truth in pairs),
        max((curve - truth) / max(0.25 * truth, 0.03) for curve, truth in pairs),
    )
