"""The part of `check` that tries the servo under a range sensor."""

from stopline_host.config.tables import Servo
from stopline_host.workshop.finding import Finding
from stopline_host.workshop.person import Person
from stopline_host.workshop.probe import Probe

_TURN_DEG = 45
_STRAIGHT_DEG = 4
_TRIM_US = 55  # 5 degrees
_WAYS = ["straight", "left", "right"]


def check_servo(probe: Probe, servo: Servo, person: Person) -> Finding:
    """Leaves it straight, for the sensor's own trial."""

    def look(degrees: int, question: str) -> str:
        probe("aim", servo.model_dump(), degrees)
        seen_deg = person.aim_deg()
        seen = "straight" if abs(seen_deg) < _STRAIGHT_DEG else _WAYS[1 + (seen_deg < 0)]
        return person.choose(question, _WAYS, seen)

    person.do("Switch the battery on, and watch the sensor on the servo.")
    turned = look(
        min(_TURN_DEG, servo.travel_deg),
        "Which way does it look? (The robot's own left and right.)",
    )
    back = look(0, "And which way now?")
    if turned == "straight":
        text = f"servo does not turn. Check its power, and its signal wire to GPIO {servo.pin}."
        return Finding("FAULT", text)
    if back != "straight":
        return Finding(
            "FAULT",
            f"servo off centre: the sensor looks to the {back} when it should look straight. "
            "If it has not moved, check its wires. Else take its arm off, and fit it straight; "
            f"for what is left, change servo.centre_us by {_TRIM_US} for every 5 degrees.",
        )
    if turned == "right":
        return Finding("FAULT", "servo reversed.", {"servo.reversed": not servo.reversed})
    return Finding("ok", "servo: turns the sensor, and holds it straight")
