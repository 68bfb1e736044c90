# Opens the parts that a wiring names. Each driver is imported only if it is used, to save RAM.
# Nothing here imports `machine`, so the host can ask which pins brake.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .encoders import Encoder
    from .motors import Motors
    from .switches import Switches


def motor_names(motors: "dict[str, Any]") -> "list[str]":
    # The keys that hold a motor's pins. Left and right take turns.
    return [name for name in ("left", "right", "left_rear", "right_rear") if motors.get(name)]


def pwm_pins(motors: "dict[str, Any]") -> "list[int]":
    first = 1 if motors["bridge"] == "phase-enable" else 0
    return [gpio for name in motor_names(motors) for gpio in motors[name][first:2]]


def brake_levels(wiring: "dict[str, Any]") -> "list[tuple[int, int]]":
    # The inputs come first: a bridge is enabled only once they say "brake".
    motors = wiring["motors"]
    level = 0 if motors["bridge"] == "phase-enable" else motors["brake_level"]
    levels = [(gpio, level) for gpio in pwm_pins(motors)]
    levels += [(gpio, 1) for name in motor_names(motors) for gpio in motors[name][2:]]
    if motors.get("standby") is not None:
        levels.append((motors["standby"], 1))
    output = wiring.get("brake_output")
    if output:
        levels.append((output["pin"], output["active_level"]))
    return levels


def open_motors(wiring: "dict[str, Any]") -> "Motors":
    from .motors import Motors

    return Motors(wiring, brake_levels(wiring))


def open_encoders(encoders: "dict[str, Any] | None") -> "tuple[Encoder, Encoder] | None":
    if not encoders:
        return None
    from .encoders import Encoder

    # State machine 0 is left to the program, since most examples of PIO take that one.
    return (
        Encoder(2, encoders["left"], encoders.get("left_reversed", False)),
        Encoder(3, encoders["right"], encoders.get("right_reversed", False)),
    )


def open_switches(switches: "list[dict[str, Any]]") -> "Switches | None":
    if not switches:
        return None
    from .switches import Switches

    return Switches(switches)


def open_ranges(ranges: "list[dict[str, Any]]", own: "dict[str, Any]") -> "list[Any]":
    # `own` holds the program's own sensors, by the names of those whose places they take.
    turns = None
    if sonars := sum("echo" in wires for wires in ranges):
        from .hcsr04 import Turns

        turns = Turns(sonars)
    return [own.get(wires["name"]) or open_range(wires, turns) for wires in ranges]


def open_range(wires: "dict[str, Any]", turns: "Any" = None) -> "Any":
    sensor = wires["sensor"]
    if "echo" in wires:
        from .hcsr04 import HCSR04, SPANS_MM, Turns

        return HCSR04(wires["trigger"], wires["echo"], turns or Turns(1), SPANS_MM[sensor])
    if sensor in ("tf-luna", "tfmini-s"):
        from .benewake import Benewake

        return Benewake(wires["uart"], wires["tx"], wires["rx"], sensor == "tf-luna")
    if sensor == "vl53l1x":
        from .vl53l1x import VL53L1X

        return VL53L1X(wires)
    if sensor == "vl53l0x":
        from .vl53l0x import VL53L0X

        return VL53L0X(wires)
    raise ValueError("the range sensor is your own: pass it as Robot(sensor=...)")
