"""What tells the simulated boards apart: their names for themselves and for their pins."""

from __future__ import annotations

from .wires import RADIO_LED


def _xrp_pins(motors: tuple[int, ...], others: dict[str, int]) -> dict[str, int]:
    """`motors` holds two inputs and two encoder channels for each of the four motors."""
    names = [
        f"MOTOR_{motor}_{role}"
        for motor in "LR34"
        for role in ("IN_1", "IN_2", "ENCODER_A", "ENCODER_B")
    ]
    pins = {name: motors[index] for index, name in enumerate(names)}
    pins.update(others)
    pins["LED"] = RADIO_LED
    return pins


_XRP_BETA = _xrp_pins(
    (6, 7, 4, 5, 14, 15, 12, 13, 2, 3, 0, 1, 10, 11, 8, 9),
    {
        "SERVO_1": 16, "SERVO_2": 17, "I2C_SDA_1": 18, "I2C_SCL_1": 19, "RANGE_TRIGGER": 20,
        "RANGE_ECHO": 21, "LINE_L": 26, "LINE_R": 27, "BOARD_VIN_MEASURE": 28,
        "BOARD_USER_BUTTON": 22,
    },
)  # fmt: skip
_XRP = _xrp_pins(
    (34, 35, 30, 31, 32, 33, 24, 25, 20, 21, 22, 23, 10, 11, 2, 3),
    {
        "SERVO_1": 6, "SERVO_2": 9, "SERVO_3": 7, "SERVO_4": 8, "I2C_SDA_1": 38, "I2C_SCL_1": 39,
        "RANGE_TRIGGER": 0, "RANGE_ECHO": 1, "LINE_L": 44, "LINE_R": 45, "BOARD_VIN_MEASURE": 46,
        "BOARD_USER_BUTTON": 36, "BOARD_NEOPIXEL": 37,
    },
)  # fmt: skip

# Name, number of GPIOs and named pins. A kit that is not listed is built on a Pico.
BOARDS = {
    "pico": ("Raspberry Pi Pico with RP2040", 30, {"LED": 25}),
    "pico-w": ("Raspberry Pi Pico W with RP2040", 30, {"LED": RADIO_LED}),
    "pico2": ("Raspberry Pi Pico2 with RP2350", 30, {"LED": 25}),
    "pico2-w": ("Raspberry Pi Pico 2 W with RP2350", 30, {"LED": RADIO_LED}),
    "xrp-beta": ("SparkFun XRP Controller (Beta) with RP2040", 30, _XRP_BETA),
    "xrp": ("SparkFun XRP Controller with RP2350", 48, _XRP),
}
