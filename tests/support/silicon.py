"""What rp2040py 0.3.6 leaves out and a stop controller depends on, from the RP2040 datasheet."""

from rp2040py.peripherals.peripheral import BasePeripheral
from rp2040py.peripherals.uart import RPUART
from rp2040py.usb.cdc import USBCDC

CYCLE_NS = 8  # 125 MHz


class Pwm(BasePeripheral):
    """Section 4.5, as a duty for each pin. The stock model makes every edge, which is slow."""

    CSR, DIV, CTR, CC, TOP = range(5)
    gpio_direction = 0xFFFFFFFF
    gpio_value = 0

    def __init__(self, mcu, changed):
        super().__init__(mcu, "PWM")
        self.changed = changed
        self.wraps = [mcu.clock.create_alarm(lambda n=n: self._wrap(n)) for n in range(8)]
        self.reset()

    def reset(self):
        self.registers = [[0, 16, 0, 0, 0xFFFF] for _ in range(8)]
        self.compare = [0] * 8  # CC is double-buffered: this copy is the one in force
        self.started_ns = [0.0] * 8

    def gpio_on_input(self, _pin):
        pass

    def duty(self, pin):
        """The share of time for which a pin is high. A halted slice holds its last level."""
        n, channel = pin >> 1 & 7, pin & 1
        csr, _, counter, _, top = self.registers[n]
        compare = self.compare[n] >> 16 * channel & 0xFFFF
        high = min(compare / (top + 1), 1.0) if csr & 1 else float(counter < compare)
        return 1 - high if csr >> 2 + channel & 1 else high

    def _count_ns(self, n):
        return CYCLE_NS * (self.registers[n][self.DIV] or 4096) / 16

    def _counter(self, n):
        csr, _, counter, _, top = self.registers[n]
        if csr & 1:
            counter += int((self.rp2040.clock.nanos - self.started_ns[n]) / self._count_ns(n))
        return counter % (top + 1)

    def _wrap(self, n):
        self.compare[n] = self.registers[n][self.CC]
        self.changed()

    def read_uint32(self, offset):
        n, register = divmod(offset // 4, 5)
        if n < 8:
            return self._counter(n) if register == self.CTR else self.registers[n][register]
        return sum((r[self.CSR] & 1) << n for n, r in enumerate(self.registers)) * (register == 0)

    def write_uint32(self, offset, value):
        n, register = divmod(offset // 4, 5)
        if n >= 8:
            for n in range(8 * (register == 0)):  # EN, an alias of every slice's enable bit
                self.write_uint32(n * 20, self.registers[n][self.CSR] & ~1 | value >> n & 1)
            return
        registers = self.registers[n]
        if register != self.CC:
            registers[self.CTR] = self._counter(n)
            self.started_ns[n] = self.rp2040.clock.nanos
        registers[register] = value
        if registers[self.CSR] & 1:
            self.wraps[n].schedule(
                (registers[self.TOP] + 1 - self._counter(n)) * self._count_ns(n)
            )
            if register == self.CSR:
                self.changed()
        else:
            self._wrap(n)


class PacedPio(BasePeripheral):
    """Runs a PIO block by the clock. The stock loop all but halts it while the processor sleeps.

    A machine that only polls its pins, or only counts X down, is left still until a pin or a
    register is touched.
    """

    def __init__(self, mcu, block):
        super().__init__(mcu, block.name)
        self.block = block
        self.alarm = mcu.clock.create_alarm(self._run)
        self.seen = [{} for _ in block.machines]  # by state: when its next instruction was due
        self.counting = {}  # by machine: since when, and how long a lap is
        self.polling = set()

    def around(self, action, *arguments):
        """Do something that may wake a machine."""
        self.block.cycle_fp = int(self.rp2040.clock.nanos * 256 / CYCLE_NS)
        for machine in self.polling:
            machine.next_due_fp = self.block.cycle_fp + machine.div_fp
        self.polling.clear()
        for machine in list(self.counting):
            self._count_laps(machine)
        for states in self.seen:
            states.clear()
        result = action(*arguments)
        self._plan()
        return result

    def _count_laps(self, machine):
        since_fp, lap_fp = self.counting.pop(machine)
        laps = max(0, -((since_fp - self.block.cycle_fp) // lap_fp))  # the one in hand too
        machine.x -= laps
        machine.next_due_fp = since_fp + laps * lap_fp
        self.seen[machine.index].clear()

    def _plan(self):
        block = self.block
        block.stopped = True  # keeps the stock loop out
        block.recompute_due()
        if block.next_due_fp < 1 << 61:
            self.alarm.schedule(
                max(block.next_due_fp * CYCLE_NS / 256 - self.rp2040.clock.nanos, 0)
            )

    def _run(self):
        block = self.block
        if block.next_due_fp >= 1 << 61:
            return
        block.cycle_fp = block.next_due_fp
        due = [m for m in block.machines if m.enabled and m.next_due_fp <= block.cycle_fp]
        for m in due:
            if m in self.counting:
                self._count_laps(m)
        block.advance(0)
        for m in due:
            state = (m.pc, m.y, m.input_shift_reg, m.input_shift_count, m.output_shift_reg)
            state += (m.rx_fifo.item_count, m.tx_fifo.item_count, block.irq)
            seen, due_fp = self.seen[m.index], m.next_due_fp
            if block.pin_directions or m.waiting:
                continue
            if (m.x, state) in seen:
                m.next_due_fp = 1 << 62
                self.polling.add(m)
            elif m.x > 2 and (m.x + 1, state) in seen:
                lap_fp = due_fp - seen[m.x + 1, state]
                self.counting[m] = due_fp, lap_fp
                m.next_due_fp += (m.x - 2) * lap_fp
            seen[m.x, state] = due_fp
        self._plan()

    def read_uint32(self, offset):
        return self.around(self.block.read_uint32, offset)

    def write_uint32_atomic(self, offset, value, atomic_type):
        self.around(self.block.write_uint32_atomic, offset, value, atomic_type)


class Uart(RPUART):
    """Section 4.2.6: the receive interrupt waits for a FIFO level, or for 32 idle bit times."""

    IFLS, RX, TX, TIMEOUT = 0x34, 1 << 4, 1 << 5, 1 << 6

    def __init__(self, stock):
        super().__init__(stock.rp2040, stock.name, stock.irq, stock.dreq)
        self.levels = 0x12
        self.idle = self.rp2040.clock.create_alarm(self._time_out)

    def check_interrupts(self):
        self.rp2040.set_interrupt(self.irq, bool(self._interrupt_status & self._interrupt_mask))

    def _trigger_level(self):
        return (4, 8, 16, 24, 28)[self.levels >> 3 & 7]

    def _time_out(self):
        if not self.rx_fifo.empty:
            self._interrupt_status |= self.TIMEOUT
            self.check_interrupts()

    def feed_byte(self, value):
        """A byte's stop bit has just arrived."""
        if self.enabled:
            self.rx_fifo.push(value)
            if self.rx_fifo.item_count >= self._trigger_level():
                self._interrupt_status |= self.RX
            self.idle.schedule(32e9 / self.baud_rate)
            self.check_interrupts()

    def read_uint32(self, offset):
        if offset == self.IFLS:
            return self.levels
        if offset:
            return super().read_uint32(offset)
        value = self.rx_fifo.pull()
        if self.rx_fifo.item_count < self._trigger_level():
            self._interrupt_status &= ~self.RX
        if self.rx_fifo.empty:
            self._interrupt_status &= ~self.TIMEOUT
        self.check_interrupts()
        return value

    def write_uint32(self, offset, value):
        if offset == self.IFLS:
            self.levels = value
        else:
            super().write_uint32(offset, value)


class I2cBus:
    """Clocks an I2C block's bytes, at the rate it is set to, to and from find_device(address)."""

    def __init__(self, mcu, number, find_device, is_stuck):
        self.block = block = mcu.i2c[number]
        self.find_device, self.is_stuck = find_device, is_stuck
        self.device, self.written = None, bytearray()
        self.alarm = mcu.clock.create_alarm(lambda: self.finish())
        block.on_connect = lambda address, _mode: self._clock(lambda: self._connect(address))
        block.on_write_byte = lambda value: self._clock(lambda: self._write(value))
        block.on_read_byte = lambda _ack: self._clock(self._read)
        block.on_stop = self._stop
        # The stock RESETS register resets nothing, and I2C() relies on it after a timeout.
        write = mcu.resets.write_uint32

        def write_and_reset(offset, value):
            write(offset, value)
            if offset == 0 and value & 8 << number:
                self.alarm.cancel()
                block.reset()

        mcu.resets.write_uint32 = write_and_reset

    def _clock(self, finish):
        self.finish = finish
        if not self.is_stuck():
            self.alarm.schedule(
                9 * (self.block.scl_low_period + self.block.scl_high_period) * CYCLE_NS
            )

    def _flush(self):
        if self.written:
            self.device.write(bytes(self.written))
            self.written.clear()

    def _connect(self, address):
        self._flush()
        self.device = self.find_device(address)
        self.block.complete_connect(self.device is not None)

    def _write(self, value):
        self.written.append(value)
        self.block.complete_write(True)

    def _read(self):
        self.block.complete_read(self.device.read(1)[0])

    def _stop(self):
        self._flush()
        self.block.complete_stop()


class UsbHost:
    """The computer's end of the console, at full speed: 19 packets of 64 bytes a millisecond.

    The stock host answers every read with an empty packet, which keeps the processor in its USB
    interrupt. A real one sends nothing until it has something, and may stop reading.
    """

    PACKET_US = 52

    def __init__(self, mcu):
        self.usb = usb = mcu.usb_ctrl
        self.cdc = USBCDC(usb)
        self.to_chip, self.from_chip = bytearray(), bytearray()
        self.connected = False
        self.reading = True
        self._room = 0
        self.cdc.on_serial_data = self.from_chip.extend
        self.cdc.on_device_connected = lambda: setattr(self, "connected", True)
        self._control_read, usb.on_endpoint_read = usb.on_endpoint_read, self._armed
        self._complete, usb._indicate_buffer_ready = usb._indicate_buffer_ready, self._ready
        self._taken = mcu.clock.create_alarm(self._take)

    def dropped_off(self):
        self.connected, self._room = False, 0
        self._taken.cancel()

    def send(self, data=b""):
        self.to_chip += data
        if self._room and self.to_chip:
            packet, self.to_chip = self.to_chip[: self._room], self.to_chip[self._room :]
            self._room = 0
            self.usb.endpoint_read_done(self.cdc._out_endpoint, packet, self.PACKET_US)

    def _armed(self, endpoint, size):
        if endpoint == self.cdc._out_endpoint:
            self._room = size
            self.send()
        else:
            self._control_read(endpoint, size)

    def _ready(self, endpoint, out):
        if out or endpoint != self.cdc._in_endpoint:
            self._complete(endpoint, out)
        else:
            self._taken.schedule(self.PACKET_US * 1000)

    def _take(self):
        if self.reading:
            self._complete(self.cdc._in_endpoint, False)
        else:
            self._taken.schedule(1e6)


class FlashTiming:
    """Stalls for each erase and page program, at a W25Q part's typical times by default."""

    def __init__(self, mcu):
        self.erase_s, self.program_s = 0.045, 0.0004
        self.erases = []  # when each began, in seconds
        self._mcu = mcu
        self._apply, mcu.ssi._apply_command = mcu.ssi._apply_command, self._command

    def _command(self):
        opcode = bytes(self._mcu.ssi._tx_buffer[:1])
        self._apply()
        # MicroPython has interrupts off here, so moving the clock equals the boot ROM's polling.
        if opcode in (b"\x20", b"\xd8"):
            self.erases.append(self._mcu.clock.nanos / 1e9)
            self._mcu.clock.tick(self.erase_s * 1e9)
        elif opcode == b"\x02":
            self._mcu.clock.tick(self.program_s * 1e9)
