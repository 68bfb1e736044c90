"""`machine.UART` and `I2C`, as on rp2."""

from __future__ import annotations

import errno
from typing import Any

from .chip import CALL_US, Chip, Irq
from .console import Stream
from .pins import Peripheral

_FIFO = 32


class UART(Peripheral, Stream):
    kind = "uart"
    IRQ_TXIDLE, IRQ_RXIDLE = 0x20, 0x40

    def __init__(self, id: int, *values: Any, **options: Any) -> None:
        self.init(*values, **options)

    def create(self) -> None:
        self._irq = Irq(self.chip, self)
        self.reset(True)

    def reset(self, hard: bool) -> None:
        self._irq.set(None, 0, False)
        self.received = bytearray()
        self._tx = self.rx = -1
        self._unserved = self._sent_us = 0

    def init(
        self,
        baudrate: int = 115_200,
        *values: Any,
        tx: Any = None,
        rx: Any = None,
        timeout: int = 0,
        timeout_char: int = 0,
        rxbuf: int = 256,
        **framing: Any,
    ) -> None:
        self._tx = 4 * self.id if tx is None else self.chip.pin(tx).id
        self.rx = 4 * self.id + 1 if rx is None else self.chip.pin(rx).id
        for role, gpio, remainder in (("TX", self._tx, 0), ("RX", self.rx, 1)):
            if gpio & 1 != remainder or (gpio + 4) >> 3 & 1 != self.id:
                raise ValueError(f"bad {role} pin")
        self._baud, self._capacity = baudrate, rxbuf + _FIFO
        self._timeout_us, self._gap_us = timeout * 1000, max(timeout_char, 1) * 1000
        self.received = bytearray()

    def deinit(self) -> None:
        with self.chip:
            self.reset(False)

    def arrive(self, data: bytes) -> None:
        """A full buffer loses the newest bytes. With interrupts off, only the FIFO fills."""
        room = self._capacity - len(self.received)
        if self.chip.masked:
            room = min(room, max(0, _FIFO - self._unserved))
        self._unserved = self._unserved + len(data) if self.chip.masked else 0
        self.received.extend(data[:room])
        if self._irq.handler:
            self.chip.clock.after(32e6 / self._baud, lambda: self._irq.fire(self.IRQ_RXIDLE))

    def any(self) -> int:
        with self.chip:
            self.chip.spend(CALL_US)
            return len(self.received)

    def wait_for(self, count: int) -> None:
        """Asking for more than has arrived spins for a while, even without a timeout."""
        while len(self.received) < count:
            had = len(self.received)
            until_us = self.chip.clock.now_us + 1000 + (self._gap_us if had else self._timeout_us)
            while len(self.received) == had:
                if self.chip.clock.now_us >= until_us:
                    return
                self.chip.idle()

    def send(self, data: bytes) -> None:
        clock, gpio = self.chip.clock, self._tx
        self._sent_us = max(self._sent_us, clock.now_us) + len(data) * 10_000_000 // self._baud
        clock.after(self._sent_us - clock.now_us, lambda: self.chip.wires.transmit(gpio, data))

    def txdone(self) -> bool:
        return self.chip.clock.now_us >= self._sent_us

    def flush(self) -> None:
        with self.chip:
            self.chip.wait(max(0, self._sent_us - self.chip.clock.now_us))

    def irq(self, handler: Any = None, trigger: int = 0, hard: bool = False) -> Irq:
        self._irq.set(handler, trigger, hard)
        return self._irq


class SoftI2C:
    chip: Chip

    def __init__(self, scl: Any, sda: Any, freq: int = 400_000, timeout: int = 50_000) -> None:
        self._scl, self._sda = self.chip.pin(scl).id, self.chip.pin(sda).id
        self._byte_us, self._timeout_us = 9e6 / freq, timeout

    def _transfer(self, address: int, size: int) -> Any:
        """Block as long as the bus would, and return the device that answered."""
        if self.chip.world.bus_is_stuck(self._sda):
            self.chip.block(self._timeout_us, False)
            raise OSError(errno.ETIMEDOUT)
        device = self.chip.wires.i2c_device(self._sda, self._scl, address)
        self.chip.block(self._byte_us * (1 + size if device else 1), False)
        if not device:
            raise OSError(errno.EIO)
        return device

    def scan(self) -> list[int]:
        wires, stuck = self.chip.wires, self.chip.world.bus_is_stuck(self._sda)
        return [
            a for a in range(8, 120) if not stuck and wires.i2c_device(self._sda, self._scl, a)
        ]

    def writeto(self, address: int, data: Any, stop: bool = True) -> int:
        with self.chip:
            self._transfer(address, len(data)).write(bytes(data))
            return len(data)

    def readfrom_into(self, address: int, buffer: Any, stop: bool = True) -> None:
        with self.chip:
            buffer[:] = self._transfer(address, len(buffer)).read(len(buffer))

    def readfrom(self, address: int, count: int, stop: bool = True) -> bytes:
        buffer = bytearray(count)
        self.readfrom_into(address, buffer)
        return bytes(buffer)

    def writeto_mem(self, address: int, index: int, data: Any, *, addrsize: int = 8) -> None:
        # Outside `with chip`, since on rp2 too this needs the heap.
        self.writeto(address, index.to_bytes(addrsize // 8, "big") + bytes(data))

    def readfrom_mem_into(
        self, address: int, index: int, buffer: Any, *, addrsize: int = 8
    ) -> None:
        with self.chip:
            self.writeto(address, index.to_bytes(addrsize // 8, "big"))
            self.readfrom_into(address, buffer)

    def readfrom_mem(self, address: int, index: int, count: int, *, addrsize: int = 8) -> bytes:
        buffer = bytearray(count)
        self.readfrom_mem_into(address, index, buffer, addrsize=addrsize)
        return bytes(buffer)


class I2C(SoftI2C):
    def __init__(self, id: int, *, scl: Any, sda: Any, **options: int) -> None:
        super().__init__(scl, sda, **options)
        for role, gpio, remainder in (("SCL", self._scl, 1), ("SDA", self._sda, 0)):
            if gpio & 3 != 2 * id + remainder:
                raise ValueError(f"bad {role} pin")
