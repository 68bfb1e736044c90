"""The size of a run log, and the time to read and replay a quarter of an hour of it."""

import time

from stopline import codes
from stopline_host.neuron import Rule
from stopline_host.profile import Profile
from stopline_host.runs import parse_run, replay
from stopline_host.sim.world.noise import SENSORS, RangeNoise, Rng
from stopline_host.sim.world.physics import Wheel
from support.logs import RunWriter

METRES_PER_COUNT = 0.0003
TICK_MS = 10


def drive(sensor_name, hours):
    """Up to a wall again and again, with encoders and the sensor's measured noise."""
    sensor = SENSORS[sensor_name]
    profile = Profile().with_figures(
        sensor_period_s=sensor.period_s,
        sensor_reach_m=sensor.reach_m,
        sensor_blind_m=sensor.blind_m,
        encoders="quadrature",
        metres_per_count=METRES_PER_COUNT,
    )
    writer = RunWriter(profile, rule=Rule(0.2, 0.5))
    noise, wheel = RangeNoise(sensor, Rng(1)), Wheel(1.0, 0.0, 0.2, 0.15, 4.0, 0.3)
    travel_m = duty = counted = stepped_ms = due_ms = 0
    for now_ms in range(0, round(hours * 3_600_000), TICK_MS):
        if now_ms % 6000 == 0:
            wall_m = travel_m + 2.0
        travel_m += wheel.advance(duty / 100, not duty, TICK_MS / 1000)
        reading = codes.NO_READING, 0
        if now_ms >= due_ms:
            due_ms += sensor.period_s * 1000
            range_m = noise.measure(wall_m - travel_m)
            reading = (codes.VALID, round(range_m * 1000)) if range_m else (codes.CLEAR, 0)
        elif now_ms - stepped_ms < 20:
            continue
        counts = int(travel_m / METRES_PER_COUNT) - counted
        counted, stepped_ms = counted + counts, now_ms
        events = codes.STOP * (now_ms % 6000 > 5900) | codes.RESUME * (now_ms % 6000 < 30)
        duty = writer.step(now_ms, *reading, counts, counts, 40, 40, events)[0]
    return writer.data()


def measure(sensor_name, hours):
    data = drive(sensor_name, hours)
    started = time.process_time()
    run = parse_run(data, sensor_name)
    read = time.process_time()
    decisions = replay(run).decision
    return {
        "steps": len(run),
        "share_driving": round(float((run.left_duty != 0).mean()), 2),
        "bytes_per_step": round(len(data) / len(run), 2),
        "read_s": round(read - started, 2),
        "replay_s": round(time.process_time() - read, 2),
        "decisions_reproduced": bool((decisions == run.decision).all()),
    }


def run() -> dict:
    cases = {name: measure(name, 0.25) for name in ("hc-sr04", "tf-luna")}
    met = all(
        case["bytes_per_step"] <= 13 and case["decisions_reproduced"] for case in cases.values()
    )
    return cases | {"met": met}
