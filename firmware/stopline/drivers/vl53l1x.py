# ST VL53L1X, in long mode with a 33 ms budget, every 40 ms. I2C cannot run in a hard interrupt,
# so service() does the work, one short stage a call. A stage that overruns starts it all again.
# It polls for results; if the interrupt pin is wired, a callback takes each as it becomes ready.
from time import sleep_us, ticks_diff, ticks_ms

from machine import I2C, Pin

from ..codes import CLEAR, FAULT, NEAR, NO_READING, VALID
from ..emitters import const, micropython, ptr8
from .vl53l1x_block import INIT_BLOCK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_ADDRESS = const(0x29)
_TIMEOUT_US = const(5000)  # the longest transfer takes 2.2 ms
_PERIOD_MS = const(40)
_STAGE_MS = const(250)  # the first measurement, with ST's settings, takes 100 ms
_BLIND_MM = const(40)
_MAX_MM = const(30_000)
_FROZEN_READINGS = const(25)

# Registers to read.
_READY = const(0x0031)
_RANGE = const(0x0096)  # then the signal rate
_OSCILLATOR = const(0x00DE)
_BOOTED = const(0x00E5)
_IDENTITY = const(0x010F)

# Writes, each with its 16-bit register first: writeto_mem() would allocate.
_AIM_AT_STATUS = b"\x00\x89"  # the next read starts here, and needs no index of its own
_CLEAR_READY = b"\x00\x86\x01"
_START = b"\x00\x87\x40"
_SETTINGS = (
    _CLEAR_READY,
    b"\x00\x87\x00",  # stop
    b"\x00\x08\x09",  # these two end ST's start-up: keep the temperature calibration just made
    b"\x00\x0b\x00",
    b"\x00\x2e\x01\x01",  # breakout boards pull the bus and GPIO1 up to the supply, not to 1.8 V
    b"\x00\x5e\x00\x60",  # these two are the budget; the init block has chosen long mode
    b"\x00\x61\x00\x6e",
)

# By raw status; any other carries no news. A doubtful distance is passed on, not called clear:
# the tracker drops a stray one, and a real one may be a dark obstacle or a fast approach.
_STATUS = {
    9: VALID,
    19: VALID,  # not checked for wrap-around
    6: VALID,  # noisy
    7: VALID,  # wrap-around, which fast motion also trips
    22: VALID,  # two targets merged
    23: VALID,  # faint
    4: CLEAR,  # no signal
    5: CLEAR,  # beyond the range
    12: CLEAR,  # no more signal than the cover glass gives
    8: NEAR,
    13: NEAR,
    1: FAULT,
    2: FAULT,
    3: FAULT,
    17: FAULT,
}

# Stages.
_POWER_OFF = const(0)
_POWER_ON = const(1)
_RESET = const(2)
_BOOTING = const(3)
_CALIBRATING = const(4)
_RANGING = const(5)


def _open_drain(pin: Pin, level: int) -> None:
    # pin(level) would do nothing above GPIO 31 on MicroPython 1.25.
    pin.init(Pin.OPEN_DRAIN, Pin.PULL_UP, value=level)
    sleep_us(5)


class VL53L1X:
    def __init__(
        self, i2c: int, sda: int, scl: int, xshut: "int | None", interrupt: "int | None"
    ) -> None:
        self.bus = i2c
        self.sda = Pin(sda)
        self.scl = Pin(scl)
        # Open drain, since many breakout boards run XSHUT at 2.8 V.
        self.xshut = None if xshut is None else Pin(xshut, Pin.OPEN_DRAIN, value=1)
        self.interrupt = None if interrupt is None else Pin(interrupt, Pin.IN, Pin.PULL_UP)
        self.byte = bytearray(1)
        self.word = bytearray(2)
        self.head = bytearray(3)  # status, -, stream count
        self.status = NO_READING  # of a new result, until service() has seen to it
        self.stream_count = -1
        self.fingerprint = -1
        self.repeats = 0
        self.aimed = self.stale = False

    def start(self, deliver: "Callable[[int, int], None]") -> None:
        self.deliver = deliver
        self._free_bus()
        self._enter(_POWER_OFF)
        if self.interrupt:
            self.interrupt.irq(self._take, Pin.IRQ_RISING)  # type: ignore[arg-type]

    def _enter(self, stage: int) -> None:
        self.since_ms = ticks_ms()
        self.stage = stage

    def _free_bus(self) -> None:
        # A device cut off in mid-byte holds SDA low until it has been clocked through the rest.
        sda = self.sda
        scl = self.scl
        _open_drain(sda, 1)
        for half_clock in range(18):
            _open_drain(scl, half_clock & 1)
        _open_drain(sda, 0)  # a start and a stop leave every device idle
        _open_drain(sda, 1)
        self.i2c = I2C(self.bus, sda=sda, scl=scl, freq=400_000, timeout=_TIMEOUT_US)  # type: ignore[call-overload]

    def _read(self, register: int, into: bytearray) -> int:
        self.i2c.readfrom_mem_into(_ADDRESS, register, into, addrsize=16)
        return into[0] << 8 | into[-1]

    def _write(self, message: bytes) -> None:
        self.i2c.writeto(_ADDRESS, message)

    def service(self) -> None:
        self.aimed = False
        try:
            if self.stage == _RANGING:
                self._range()
            else:
                self._set_up()
        except OSError:
            self._free_bus()
            if self.stage == _RANGING:  # while it boots, the sensor is expected not to answer
                self.deliver(FAULT, 0)
        if ticks_diff(ticks_ms(), self.since_ms) > _STAGE_MS or self.repeats >= _FROZEN_READINGS:
            self.repeats = 0
            self.aimed = False
            self._enter(_POWER_OFF)
            self.deliver(FAULT, 0)

    def _set_up(self) -> None:
        stage = self.stage
        if stage < _RESET:
            if self.xshut:
                self.xshut.init(Pin.OPEN_DRAIN, value=stage == _POWER_ON)
        elif stage == _RESET:
            self._write(b"\x00\x00\x00")
            sleep_us(100)
            self._write(b"\x00\x00\x01")
        elif stage == _BOOTING:
            if not self._read(_BOOTED, self.byte) & 1:
                return
            if self._read(_IDENTITY, self.word) != 0xEACC:  # a VL53L0X has the same address
                return
            self._write(b"\x00\x2d" + INIT_BLOCK)
            self._write(_START)
        else:
            if not self._read(_READY, self.byte) & 1:
                return
            for message in _SETTINGS:
                self._write(message)
            period = (self._read(_OSCILLATOR, self.word) & 0x3FF) * _PERIOD_MS * 1075 // 1000
            self._write(b"\x00\x6c" + period.to_bytes(4, "big"))
            self._write(_START)
            self.stream_count = -1
        self._enter(stage + 1)

    def _range(self) -> None:
        if self._read(_READY, self.byte) & 1:
            self._aim()
            self._take(None)
            if self.status == VALID or self.status == NEAR:
                # A brown-out can freeze the distance and the signal rate, which otherwise jitter.
                fingerprint = self._read(_RANGE, self.word) << 8
                fingerprint |= self._read(_RANGE + 3, self.byte) & 255
                self.repeats = self.repeats + 1 if fingerprint == self.fingerprint else 0
                self.fingerprint = fingerprint
            if VALID <= self.status <= NEAR:
                self.since_ms = ticks_ms()
            self.status = NO_READING
            self._write(_CLEAR_READY)
        self.stale = False
        if self.interrupt:
            self._aim()

    def _aim(self) -> None:
        self._write(_AIM_AT_STATUS)
        self.aimed = True

    @micropython.viper
    def _take(self, edge: object) -> object:
        # Delivers the result if it is new, after as few bytes as can be: each takes 23 us.
        if not self.aimed:
            return
        self.aimed = False
        head = ptr8(self.head)
        word = ptr8(self.word)
        try:
            self.i2c.readfrom_into(_ADDRESS, self.head)
            if head[2] == int(self.stream_count):
                return
            self.i2c.readfrom_mem_into(_ADDRESS, _RANGE, self.word, addrsize=16)
        except OSError:
            if not edge:
                raise OSError  # viper has no bare raise
            return  # the result is still there for service(), which can mend the bus
        status = int(_STATUS.get(head[0] & 0x1F, NO_READING))
        range_mm = word[0] << 8 | word[1] if status == VALID else 0
        if status == VALID and range_mm < _BLIND_MM:
            status = NEAR
            range_mm = 0
        elif range_mm > _MAX_MM:
            status = FAULT
            range_mm = 0
        if status and not self.stale:
            self.deliver(status, range_mm)
        self.stream_count = head[2]
        self.status = status

    @micropython.native
    def tick(self, now_ms: int) -> None:
        pass

    @micropython.native
    def flush(self) -> None:
        self.stale = True

    def stop(self) -> None:
        self.aimed = False
        if self.interrupt:
            self.interrupt.irq(None)
        try:
            self._write(b"\x00\x87\x00")
        except OSError:
            pass  # unplugged: nothing to stop
