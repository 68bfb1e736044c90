# Puts an XRPLib program behind the controller. XRPLib's two drive motors become requests, its
# rangefinder reports our readings, and we read its encoders.
import io
import os
from array import array

from .robot import Robot  # first, since it refuses source files

# isort: split
from .drivers.encoders import Counter
from .emitters import const, micropython
from .runtime.loop import RANGE_MM
from .runtime.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NO_ECHO_CM = const(65535)  # XRPLib's marker
_FIFO_DEPTH = const(4)
_SPEED_LOOP_MS = const(20)


class _Wheel(Counter):
    # Stands in for one of XRPLib's motor drivers, and shares the encoder beside it.

    def __init__(self, session: "_Xrp", motor: "Any") -> None:
        self._session = session
        self.motor = motor
        self.effort: float = 0
        self.flip_dir = motor._motor.flip_dir
        motor._motor = self
        self._update = lambda _timer: motor._update()

        # XRPLib's reset would make the count jump, so it moves a zero point instead.
        encoder = motor._encoder
        self._counts = encoder.get_position_counts
        self._zero = 0
        encoder.get_position_counts = lambda: self._counts() - self._zero
        encoder.reset_encoder_position = self._move_zero
        self._machine = encoder.sm
        self._fifo = array("H", [0] * (_FIFO_DEPTH + 1))  # all but the last are old
        # Its state machine pushes unasked, so int() stands in for the asking.
        super().__init__(int, self._position, -1 if self.flip_dir else 1)

    def set_effort(self, effort: float) -> None:
        self.effort = 1 if effort > 1 else -1 if effort < -1 else effort  # NaN stays NaN
        self._session.pass_on_efforts()

    def brake(self) -> None:
        # XRPLib's own brake() is full drive on the beta board.
        self.set_effort(0)

    coast = brake  # a coasting robot could not be stopped in time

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


class _PromptWatch(io.IOBase):
    # MicroPython has no atexit, but the REPL announces itself on a second console.
    # XRPCode's Bluetooth terminal may be that console already, so everything is passed on.

    def __init__(self, session: "_Xrp") -> None:
        self._session = session
        self._console: Any = None
        self._console = os.dupterm(self)

    @micropython.native
    def write(self, data: bytes) -> int:
        if data == b">>> " or data == b"\x04":  # the friendly REPL, or the raw one
            os.dupterm(self._console)
            self._session.end()
        if self._console:
            self._console.write(data)
        return len(data)

    @micropython.native
    def readinto(self, buffer: bytearray) -> "int | None":
        return self._console.readinto(buffer) if self._console else None

    @micropython.native
    def ioctl(self, request: int, argument: int) -> int:
        return self._console.ioctl(request, argument) if self._console else 0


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
        self._left = _Wheel(self, EncodedMotor.get_default_encoded_motor(1))
        self._right = _Wheel(self, EncodedMotor.get_default_encoded_motor(2))

    def start(self) -> None:
        if not self.is_open:
            self.__enter__()
            self._sonar.distance = self._distance_cm
            _PromptWatch(self)
            self.chores.begin()  # now, because the first effort may come from a timer's callback
            self.await_readings()

    def end(self) -> None:
        self._left.stop()
        self._right.stop()
        self.__exit__(None, None, None)

    def pass_on_efforts(self) -> None:
        left, right = self._left.effort, self._right.effort
        if self.is_open:
            self.chores.wrote = False  # a timer's callback must not wait for readings
            self.drive(left, right)
        elif left or right:
            self._left.stop()
            self._right.stop()
            raise RuntimeError("the protected program has ended: call stopline.xrp.protect()")

    def while_still(self, write: "Any") -> bool:
        # XRPLib's speed loops would queue up meanwhile, and then divide by a time step of zero.
        for wheel in self._left, self._right:
            wheel.motor.updateTimer.deinit()
        try:
            return super().while_still(write)
        finally:
            for wheel in self._left, self._right:
                wheel.restart_speed_loop()

    def _distance_cm(self) -> float:
        if not self.is_open:
            return type(self._sonar).distance(self._sonar)
        return self.loop.v[RANGE_MM] / 10 or _NO_ECHO_CM

    def open_encoders(self, wiring: "Any") -> "Any":
        self._left.delta()
        self._right.delta()
        return self._left, self._right


_robot: "Robot | None" = None
_session: _Xrp


def protect() -> Robot:
    # Protects until the program ends. The result has `reason`, `resume()` and the rest.
    global _robot, _session
    if not _robot:
        _session = _Xrp()
        _robot = Robot(session=_session)
    _session.start()
    return _robot
