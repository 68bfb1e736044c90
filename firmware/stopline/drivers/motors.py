# H-bridges. At rest every pin is a plain output at its brake level. To drive, one pin of a motor
# goes to the PWM, which pulls it away from that level for the duty's share of the time.
# So the bridge alternates drive and brake: speed is nearly linear in duty, and a lower duty
# slows the wheel instead of letting it roll on.
from machine import PWM, Pin, mem32

from ..emitters import const, micropython
from ..rp2 import PLAIN_PIN, function_register
from . import motor_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_U16_PER_PERCENT_X8 = const(5243)  # 100 % gives 65537, which the PWM limits to a steady level


class Motors:
    def __init__(self, wiring: "dict[str, Any]", levels: "list[tuple[int, int]]") -> None:
        bridge, output = wiring["motors"], wiring.get("brake_output")
        level = levels[0][1]
        self._wheels = []
        pulsed_gpios: list[int] = []
        for name in motor_names(bridge):
            first, second = bridge[name][:2]
            # A way to turn is a pin to hold at a level, and a pin for the PWM.
            if bridge["bridge"] == "phase-enable":
                ways = [(first, 0, second), (first, 1, second)]
            else:  # forward is in1 high and in2 low, so the pin to move depends on where both rest
                ways = [(second, level, first), (first, level, second)]
                if level:
                    ways.reverse()
            if bridge[name + "_reversed"]:
                ways.reverse()
            # Those that drive forward come first, so that a stop does not wait for the others.
            pulsed_gpios = [ways[0][2]] + pulsed_gpios + [ways[1][2]]
            wheel = []
            for held, held_level, pulsed in ways:
                PWM(Pin(pulsed), freq=bridge["pwm_hz"], duty_u16=0, invert=level)  # type: ignore[call-arg]
                pin = Pin(pulsed, Pin.OUT, value=level)
                wheel.append((Pin(held, Pin.OUT, value=level), held_level, pin, level))
            self._wheels.append(wheel)

        self._braking = (
            mem32,
            [function_register(gpio) for gpio in pulsed_gpios],
            [(Pin(gpio), level) for gpio, level in levels],
        )
        self._output = output and (Pin(output["pin"]), 1 - output["active_level"])
        self._duties = 0  # both in one number, since most steps change neither
        self.brake()

    @micropython.viper
    def drive(self, left_percent: int, right_percent: int) -> object:
        duties = left_percent * 256 + right_percent
        if duties == int(self._duties):
            return
        if not duties:
            return self.brake()
        self._duties = duties
        percent = left_percent
        for ways in self._wheels:
            held, held_level, pulsed, level = ways[percent < 0]
            # A new duty would wait for the PWM counter to wrap. Taking a pin back does not.
            if not percent:
                pulsed.init(Pin.OUT, value=level)
            held.init(Pin.OUT, value=held_level)
            if percent:
                # The constructor hands the pin to the PWM, and allocates nothing. Pin.ALT_PWM
                # would be refused above GPIO 29 before MicroPython 1.27.
                share = (percent if percent > 0 else 0 - percent) * _U16_PER_PERCENT_X8 >> 3
                PWM(pulsed, duty_u16=share, invert=level)  # type: ignore[call-arg]
            percent = left_percent + right_percent - percent  # the other side's
        if self._output:
            pin, released = self._output
            pin(released)

    @micropython.viper
    def brake(self) -> object:
        memory, registers, pins = self._braking
        for register in registers:
            memory[register] = PLAIN_PIN  # a fifth of the time that init() takes
        for pin, level in pins:
            pin.init(Pin.OUT, value=level)  # in case other code has changed one
        self._duties = 0
