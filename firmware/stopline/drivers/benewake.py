# TF-Luna and TFmini-S lidars. The UART interrupts when its line falls idle, 0.3 ms after a frame.
# A frame: 59 59; distance, amplitude and temperature as little-endian u16; a checksum.
#
# A frame does not tell whether it is in centimetres or millimetres. Asking for the smaller unit
# means that a sensor which has not obeyed reads too near, and never too far.
from machine import UART, Pin

from ..codes import CLEAR, FAULT, NEAR, VALID
from ..emitters import const, micropython, ptr8

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_HEADER = const(0x59)
_KEPT = const(8)  # bytes kept from one read to the next: a frame, less one
_CHUNK = const(64)
_WEAK = const(100)  # an amplitude below this is no return
_SATURATED = const(65535)
_LUNA_DAZZLED = const(32768)  # an amplitude above this is ambient light
_MINI_WEAK = const(65535)  # TFmini-S sends its status as a distance
_MINI_SATURATED = const(65534)
_LUNA_BLIND_MM = const(200)
_MINI_BLIND_MM = const(100)
_MAX_MM = const(15_000)  # past either sensor's reach: ambient light is 65532

_POLL_TICKS = const(2)
_SILENT_TICKS = const(10)

# The sensor sends each command back. The TFmini-S manual allows it 100 ms for that.
_ANSWER_CALLS = const(12)  # of service(), which are at least 10 ms apart
_MILLIMETRES = b"\x5a\x05\x05\x06\x6a"
_SET_UP = (
    b"\x5a\x05\x07\x01\x67",  # output on
    b"\x5a\x06\x03\x64\x00\xc7",  # 100 Hz
    _MILLIMETRES,
)


class Benewake:
    def __init__(self, uart: int, tx: int, rx: int, is_luna: bool) -> None:
        # The pull-up keeps an unplugged line idle.
        self.uart = UART(uart, 115200, tx=Pin(tx), rx=Pin(rx, Pin.IN, Pin.PULL_UP), txbuf=32)
        self.is_luna = is_luna
        self.bytes = bytearray(_KEPT + _CHUNK)
        self.chunk = memoryview(self.bytes)[_KEPT:]
        self.quiet_ticks = _SILENT_TICKS  # since the last good frame; stays there until set up
        self.stage = self.patience = 0  # the command in hand, and the calls left for its answer
        self.handler = self._read  # binding it later would need the heap

    def start(self, deliver: "Callable[[int, int], None]") -> None:
        uart = self.uart
        self.parts = self.bytes, self.chunk, uart.any, uart.readinto, self.is_luna, deliver
        self.stop()  # the first call of irq() needs the heap

    @micropython.viper
    def _read(self, wanted: object) -> object:
        # Empties the UART and, if wanted, delivers the newest good frame that it held.
        kept, chunk, waiting, read_into, is_luna, deliver = self.parts
        b = ptr8(kept)
        range_mm = amplitude = -1
        count = _CHUNK
        while count == _CHUNK:
            count = int(waiting())  # asking for more than has arrived would spin for 2 ms
            if count == 0:
                break
            if count > _CHUNK:
                count = _CHUNK
            read_into(chunk, count)
            # Search from the end, where the newest frame is: garbage before it cannot mislead.
            at = count - 1
            while at >= 0:
                if b[at] == _HEADER and b[at + 1] == _HEADER:
                    # Two cut frames, joined, pass the checksum once in 256 times. A second
                    # header that reaches into the temperature gives them away.
                    total = 2 * _HEADER + b[at + 2] + b[at + 3] + b[at + 4]
                    total += b[at + 5] + b[at + 6] + b[at + 7]
                    joined = b[at + 7] == _HEADER or b[at + 5] == _HEADER == b[at + 6]
                    if total & 255 == b[at + 8] and not joined:
                        range_mm = b[at + 2] | b[at + 3] << 8
                        amplitude = b[at + 4] | b[at + 5] << 8
                        break
                at -= 1
            for i in range(_KEPT):
                b[i] = b[count + i]
        if range_mm < 0 or not wanted:
            return
        if amplitude == _SATURATED or range_mm == _MINI_SATURATED:
            status = NEAR
        elif range_mm == _MINI_WEAK:
            status = CLEAR
        elif range_mm > _MAX_MM or (amplitude > _LUNA_DAZZLED and is_luna):
            status = FAULT
        elif amplitude < _WEAK:
            status = CLEAR
        elif range_mm < (_LUNA_BLIND_MM if is_luna else _MINI_BLIND_MM):
            status = NEAR
        else:
            status = VALID
        deliver(status, range_mm if status == VALID else 0)
        self.quiet_ticks = 0

    @micropython.viper
    def tick(self, now_ms: int) -> object:
        quiet = int(self.quiet_ticks)
        if quiet < _SILENT_TICKS:
            self.quiet_ticks = quiet + 1
            if quiet >= _POLL_TICKS:  # a line that never falls idle raises no interrupt
                self._read(True)

    def service(self) -> None:
        # After a silence the sensor may have restarted, so no frame counts until it is set up.
        if self.quiet_ticks < _SILENT_TICKS:
            return
        if not self.patience:
            self.stop()
            self.flush()
            self._ask(0)
            return
        self.patience -= 1
        command = _SET_UP[self.stage]
        while count := min(self.uart.any(), _CHUNK):
            self.uart.readinto(self.chunk, count)
            in_millimetres = self._has_come(_MILLIMETRES, count)  # however late
            if self._has_come(command, count):
                self.patience = 0
            for at in range(_KEPT):
                self.bytes[at] = self.bytes[count + at]
            if in_millimetres:
                self.flush()
                self.quiet_ticks = self.patience = 0
                self.uart.irq(self.handler, UART.IRQ_RXIDLE, True)  # type: ignore[arg-type]
                return
        if not self.patience:
            self._ask((self.stage + 1) % len(_SET_UP))

    def _ask(self, stage: int) -> None:
        self.stage = stage
        self.patience = _ANSWER_CALLS
        self.uart.write(_SET_UP[stage])

    def _has_come(self, answer: bytes, count: int) -> bool:
        # Whether it ends among the newest `count` bytes.
        return self.bytes.find(answer, _KEPT + 1 - len(answer), _KEPT + count) >= 0

    @micropython.native
    def flush(self) -> None:
        self._read(False)

    def stop(self) -> None:
        self.uart.irq(None, 0)
        self.quiet_ticks = _SILENT_TICKS  # the handler may have run until now
