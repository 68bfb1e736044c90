# Puts an XRPLib program behind the controller. XRPLib's two drive motors become requests, its
# rangefinder reports our readings, and we read its encoders.
#
# XRPLib's objects outlive an editor's Run. So each patch is an attribute of one object, which
# hides its class's method until it is deleted.
import gc
import sys
from array import array

from machine import PWM, Pin

from .robot import Robot  # first, since it refuses source files

# isort: split
from . import drivers
from .drivers.encoders import Counter
from .emitters import const, micropython
from .rp2 import sleep
from .rp2.flash import flash
from .rp2.prompt import PromptWatch
from .runtime.loop import RANGE_MM
from .runtime.session import Session
from .runtime.settings import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# XRPLib's own figures.
_NO_ECHO_CM = const(65535)
_SPEED_LOOP_MS = const(20)
_PWM_HZ = const(50)
_FIFO_DEPTH = const(4)

# The log buffer leaves room for the program, and for the parts of XRPLib that it may yet import.
_PROGRAM_KIB = const(42)  # 25 for it, and the rest for our own parts, which are yet to be opened
_XRPLIB_KIB = ("XRPLib.defaults", 52), ("XRPLib.gamepad", 14)
_LEAST_BUFFER_KIB = const(4)
_SMALL_HEAP_BYTES = const(200_000)
_COLLECT_BYTES = const(16_000)

_COMMANDS = "set_effort", "brake", "coast"  # of a motor's driver


class _Wheel(Counter):
    # Takes the commands of one of XRPLib's motors, and shares the encoder beside it.

    def __init__(self, session: "_Xrp", motor: "Any") -> None:
        self._session = session
        self.motor = motor
        self.effort: float = 0
        self._update = lambda _timer: motor._update()
        self._machine = motor._encoder.sm
        self._fifo = array("H", [0] * (_FIFO_DEPTH + 1))  # all but the last are old
        # Its state machine pushes unasked, so int() stands in for the asking.
        super().__init__(int, self._position, -1 if motor._motor.flip_dir else 1)

    def take(self) -> None:
        for name in _COMMANDS:
            self._take_command(name)
        # XRPLib's reset would make the count jump, so it moves a zero point instead.
        encoder = self.motor._encoder
        self._counts = encoder.get_position_counts
        self._zero = 0
        encoder.get_position_counts = lambda: self._counts() - self._zero
        encoder.reset_encoder_position = self._move_zero

    def _take_command(self, name: str) -> None:
        driver = self.motor._motor

        def command(effort: float = 0) -> None:
            # brake() and coast() are zero effort. XRPLib's own brake() is full drive on the beta
            # board, and a coasting robot could not be stopped in time.
            if not self._session.gives_motors_back():
                self.effort = 1 if effort > 1 else -1 if effort < -1 else effort  # NaN stays NaN
                self._session.pass_on_efforts()
            elif name == "set_effort":
                driver.set_effort(effort)
            else:
                getattr(driver, name)()

        setattr(driver, name, command)

    def give_encoder_back(self) -> None:
        encoder = self.motor._encoder
        del encoder.get_position_counts, encoder.reset_encoder_position
        encoder.reset_encoder_position()  # the editors have just done so to ours

    def give_motor_back(self) -> None:
        for name in _COMMANDS:
            delattr(self.motor._motor, name)

    def restart_speed_loop(self) -> None:
        self.motor.updateTimer.init(period=_SPEED_LOOP_MS, callback=self._update)

    def _move_zero(self) -> None:
        self._zero = self._counts()

    @micropython.native
    def _position(self) -> int:
        return self._machine.get(self._fifo)[_FIFO_DEPTH]

    def stop(self) -> None:
        # The encoder is XRPLib's, and runs on. Its speed loop must not.
        self.motor.target_speed = None
        self.effort = 0


class _Xrp(Session):
    always_listens = True  # XRPLib programs wait for the same button

    def __init__(self) -> None:
        super().__init__()
        try:
            from XRPLib.encoded_motor import EncodedMotor
            from XRPLib.rangefinder import Rangefinder
        except ImportError:
            raise RuntimeError("XRPLib is not on this board: install it with the XRPCode editor")

        # XRPLib sets its pins up once, on first use. That must be before we take them.
        self._sonar = Rangefinder.get_default_rangefinder()
        self._wheels = [_Wheel(self, EncodedMotor.get_default_encoded_motor(n)) for n in (1, 2)]
        self._prompt = PromptWatch(self.end)
        self._reset = sleep.reset  # type: ignore[attr-defined]

    def start(self) -> None:
        config, text = load()
        wiring = config["wiring"]
        if wiring["link"] == "usb":
            wiring["link"] = None  # standard input is the gamepad's
        config["log_buffer_kib"] = min(config["log_buffer_kib"], _spare_kib())
        levels = dict(drivers.brake_levels(wiring))
        self._pwm_levels = [(gpio, levels[gpio]) for gpio in drivers.pwm_pins(wiring["motors"])]
        self._package = sys.modules["stopline"]  # each Run makes a new one
        self._settings = config, text
        for wheel in self._wheels:
            wheel.take()
        self._sonar.distance = self._distance_cm
        sleep.reset = self._end_and_reset  # type: ignore[attr-defined]
        try:
            self.__enter__()
        except BaseException:
            self._give_sensors_back()
            raise
        finally:
            self._settings = None
        self._prompt.watch()
        self.chores.begin()  # now, because the first effort may come from a timer's callback
        self.await_readings()

    def end(self, cause: object = None) -> None:
        for wheel in self._wheels:
            wheel.stop()
        try:
            self.__exit__(cause, None, None)
        finally:
            self._give_sensors_back()
        for gpio, level in self._pwm_levels:
            # Still braked. Our last duty must not wait there for the next program's PWM().
            PWM(Pin(gpio), duty_u16=0, invert=level)  # type: ignore[call-arg]

    def _give_sensors_back(self) -> None:
        sleep.reset = self._reset  # type: ignore[attr-defined]
        del self._sonar.distance
        for wheel in self._wheels:
            wheel.give_encoder_back()

    def gives_motors_back(self) -> bool:
        # Only to a later Run. A move that is typed after protect() must not go unprotected.
        if self.is_open or sys.modules.get("stopline") is self._package:
            return False
        for wheel in self._wheels:
            wheel.give_motor_back()
        # Slowed last, since a change waits for the end of a period.
        for pwm in [PWM(Pin(gpio), duty_u16=0, invert=False) for gpio, _ in self._pwm_levels]:  # type: ignore[call-arg]
            pwm.freq(_PWM_HZ)
        return True

    def _end_and_reset(self) -> None:
        # Stands in for machine.reset(), which is how the editors' Stop works over Bluetooth.
        try:
            if not flash.busy:  # else the program is part way through using a file
                self.end(KeyboardInterrupt)
        finally:
            self._reset()

    def pass_on_efforts(self) -> None:
        left, right = self._wheels
        if self.is_open:
            self._prompt.watch()
            self.chores.wrote = False  # a timer's callback must not wait for readings
            self.drive(left.effort, right.effort)
        elif left.effort or right.effort:
            left.stop()
            right.stop()
            raise RuntimeError("the protected program has ended: call stopline.xrp.protect()")

    def while_still(self, write: "Any") -> bool:
        # XRPLib's speed loops would queue up meanwhile, and then divide by a time step of zero.
        for wheel in self._wheels:
            wheel.motor.updateTimer.deinit()
        try:
            return super().while_still(write)
        finally:
            for wheel in self._wheels:
                wheel.restart_speed_loop()

    def _distance_cm(self) -> float:
        if not self.is_open:  # the program has kept this method
            return self._sonar.__class__.distance(self._sonar)
        return self.loop.v[RANGE_MM] / 10 or _NO_ECHO_CM

    def open_encoders(self, wiring: "Any") -> "Any":
        for wheel in self._wheels:
            wheel.delta()
        return self._wheels


def _make_room() -> None:
    # For the beta board, which has yet to compile whatever the program imports after protect().
    if gc.mem_free() < _SMALL_HEAP_BYTES:
        if gc.threshold() < 0:  # XRPLib.defaults sets its own
            gc.threshold(_COLLECT_BYTES)  # else what is kept is strewn about, leaving small gaps
        # The gamepad's big file no longer compiles once XRPLib.defaults is in, so it goes first.
        # The editors leave the program's text in a global.
        for text in __import__("__main__").__dict__.values():
            if isinstance(text, str) and ("XRPLib.gamepad" in text or "XRPLib.dashboard" in text):
                try:
                    __import__("XRPLib.puppet")
                except ImportError:
                    pass  # an older XRPLib


def _spare_kib() -> int:
    gc.collect()
    spare_kib = gc.mem_free() // 1024 - _PROGRAM_KIB
    for module, kib in _XRPLIB_KIB:
        if module not in sys.modules:
            spare_kib -= kib
    return max(spare_kib, _LEAST_BUFFER_KIB)


_robot: "Robot | None" = None
_session: _Xrp


def protect(gap_mm: "float | None" = None) -> Robot:
    # Protects until the program ends. The result has `reason`, `resume()` and the rest.
    # With `gap_mm`, the whole program runs as in `with robot.close_up(gap_mm)`.
    global _robot, _session
    if not Session.running:
        _make_room()
    if not _robot:
        _session = _Xrp()
        _robot = Robot(session=_session)
    if not _session.is_open:
        _session.start()
    if gap_mm is not None:
        _robot.close_up(gap_mm).__enter__()
    return _robot
