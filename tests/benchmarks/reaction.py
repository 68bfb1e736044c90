"""From a thing stepping in to the motors first being slowed, on the emulated RP2040."""

import statistics

from support.chip_rig import at_repl

PING_S = 0.06
MOMENTS = 12  # spread evenly from one ping to the next
EFFORT = 0.5  # as drive_with() asks
AHEAD_M = 0.3  # inside the stop line


def delay_s(rig, after_ping_s):
    """The thing stays until it has been stopped for, so it is no ghost."""
    world = rig.world

    def at_full_speed():
        return min(world.state()["duty"]) > EFFORT - 0.01

    rig.run_until(at_full_speed, within_s=5)
    rig.run(0.4)
    pings = world.history()["readings"]
    rig.run(pings[-1][0] + PING_S + after_ping_s - rig.now_s)
    assert at_full_speed()
    since_s = rig.now_s
    world.drop_obstacle(AHEAD_M)
    rig.run_until(lambda: rig.braked, within_s=0.5)
    slowed_s = next(time_s for time_s, *_ in world.history()["motors"] if time_s > since_s)
    delays_s = slowed_s - since_s, rig.braked_at_s(since_s) - since_s
    rig.run(0.2)
    world.clear()
    return delays_s


def run():
    rig = at_repl("hc-sr04", gap_m=25)
    rig.drive_with("""
        while True:
            time.sleep_ms(100)
            if robot.reason == "echo lost":
                robot.resume()
    """)
    delays_s = [delay_s(rig, (moment + 0.5) / MOMENTS * PING_S) for moment in range(MOMENTS)]
    slowed_ms, braked_ms = (
        {"median": round(1000 * statistics.median(each)), "worst": round(1000 * max(each))}
        for each in zip(*delays_s, strict=True)
    )
    return {"slowed_ms": slowed_ms, "braked_ms": braked_ms, "met": slowed_ms["median"] <= 75}
