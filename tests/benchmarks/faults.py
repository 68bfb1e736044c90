"""How long each fault takes to reach the motor pins, on the simulated robot."""

from support.mishaps import (
    DEATHS,
    RANGE_WIRES,
    dead_sensor_limit_s,
    drive,
    fault,
    kit,
    moments,
)

MOMENTS = 60
OTHERS = {
    "encoder unplugged": fault("left encoder unplugged"),
    "encoder backwards": fault("left encoder backwards"),
    "stall": fault("wheels stalled"),
    "bumper": lambda world: world.press_bumper(),
    "stop button": lambda world: world.press_button(),
    "ctrl-c": lambda world: world.ctrl_c(),
    "exception in a hard interrupt": lambda world: world.crash_handler(),
    "long C call": lambda world: world.busy(1),
    "hang with interrupts off": lambda world: world.hang(60),
}


def worst(mishap, table):
    outcomes = [drive(mishap, at_s, table, wall_m=2.7) for at_s in moments(MOMENTS)]
    return {
        "worst_ms": round(1000 * max(outcome.brake_delay_s for outcome in outcomes), 1),
        "collisions": sum(len(outcome.state["collisions"]) for outcome in outcomes),
    }


def run():
    dead = {
        f"{sensor}, {death}": worst(fault(death), kit(sensor))
        | {"limit_ms": round(1000 * dead_sensor_limit_s(sensor, death))}
        for sensor, death in DEATHS
    }
    others = {f"{name}, frozen": worst(fault("sensor frozen"), kit(name)) for name in RANGE_WIRES}
    others |= {name: worst(mishap, kit(bumper={"pin": 14})) for name, mishap in OTHERS.items()}
    in_time = all(row["worst_ms"] <= row["limit_ms"] for row in dead.values())
    unharmed = not any(row["collisions"] for row in (dead | others).values())
    return {"moments": MOMENTS, "dead_sensor": dead, "other": others, "met": in_time and unharmed}
