// What rp2350js leaves out and a stop controller depends on, from the two chips' datasheets.
const library = require("./library.cjs");
const { BasePeripheral } = library("peripherals/peripheral.js");

// A block that only remembers what was written, unless `read` or `written` does more.
function registers(mcu, { read = () => undefined, written = () => {} } = {}) {
  const block = new BasePeripheral(mcu, "registers");
  block.words = new Uint32Array(4096);
  block.readUint32 = (offset) => read(offset) ?? block.words[offset >> 2];
  block.writeUint32 = (offset, value) => {
    block.words[offset >> 2] = value;
    written(offset, value);
  };
  return block;
}

function afterWrite(block, then) {
  const write = block.writeUint32.bind(block);
  block.writeUint32 = (offset, value, core) => {
    write(offset, value, core);
    then(offset);
  };
}

// A W25Q flash chip, which stalls the processor for its typical times.
class SerialFlash {
  constructor(mcu, onErase) {
    Object.assign(this, { mcu, onErase, command: [], replies: [] });
  }

  exchange(byte) {
    this.command.push(byte & 255);
    const answers = { 0x9f: [0, 0xef, 0x40, 0x18], 0x35: [0, 2] }[this.command[0]]; // id, status 2
    return answers?.[this.command.length - 1] ?? 0;
  }

  deselect() {
    const [opcode, high, middle, low, ...data] = this.command.splice(0);
    const address = (high << 16) | (middle << 8) | low;
    const erased = { 0x20: 4096, 0xd8: 65536 }[opcode];
    if (erased) {
      this.onErase();
      this.mcu.flash.fill(255, address, address + erased);
      this.mcu.clock.tick(45e6);
    } else if (opcode === 0x02) {
      data.forEach((byte, at) => (this.mcu.flash[address + at] &= byte));
      this.mcu.clock.tick(0.4e6);
    }
  }
}

// The RP2040 reaches the flash through its SSI, and selects it by overriding a pin.
function flashOnSsi(mcu, flash) {
  const [ENABLE, TX_LEVEL, RX_LEVEL, STATUS, DATA, SELECT_PIN] = [8, 0x20, 0x24, 0x28, 0x60, 0x0c];
  const { replies } = flash;
  mcu.peripherals[0x18000] = registers(mcu, {
    read: (offset) =>
      offset === DATA
        ? (replies.shift() ?? 0)
        : { [TX_LEVEL]: 0, [RX_LEVEL]: replies.length, [STATUS]: replies.length ? 14 : 6 }[offset],
    written(offset, value) {
      if (offset === DATA) replies.push(flash.exchange(value));
      if (offset === ENABLE) replies.length = flash.command.length = 0;
    },
  });
  mcu.peripherals[0x40018] = registers(mcu, {
    written(offset, value) {
      if (offset === SELECT_PIN && (value & 0x300) === 0x300) flash.deselect();
      if (offset === SELECT_PIN) flash.command.length = 0;
    },
  });
}

// The RP2350 reaches it through the QMI's direct mode. Nothing answers where the PSRAM would be.
function flashOnQmi(mcu, flash) {
  const [CONTROL, SEND, RECEIVE] = [0, 4, 8];
  const [SELECTS_FLASH, SETTINGS, TX_EMPTY, RX_EMPTY] = [4, 0xffc000cd, 1 << 11, 1 << 16];
  const [IS_WIDE, NO_REPLY] = [1 << 18, 1 << 20];
  const { replies } = flash;
  let control = 0;
  mcu.peripherals[0x400d0] = registers(mcu, {
    read(offset) {
      if (offset === RECEIVE) return replies.shift() ?? 0;
      if (offset === CONTROL) return (control | TX_EMPTY | (replies.length << 18 || RX_EMPTY)) >>> 0;
    },
    written(offset, value) {
      if (offset === CONTROL && !(value & SELECTS_FLASH)) {
        if (control & SELECTS_FLASH) flash.deselect();
        flash.command.length = 0;
        if (!(value & 1)) replies.length = 0;
      }
      if (offset === CONTROL) control = value & SETTINGS;
      if (offset === SEND) {
        const reply = flash.exchange(value);
        if (value & IS_WIDE) flash.exchange(value >> 8);
        if (!(value & NO_REPLY)) replies.push(reply);
      }
    },
  });
}

// The RP2350's pin interrupts: four bits a pin, in six words of each kind.
function pinInterrupts(mcu) {
  const [SUMMARY, RAW, WORDS] = [0x200, 0x230, 6];
  const kinds = [
    (pin) => pin.irqStatus,
    (pin) => pin.irqEnableMask,
    (pin) => pin.irqForceMask,
    (pin) => (pin.irqStatus & pin.irqEnableMask) | pin.irqForceMask,
  ];
  const kindAt = (offset) => Math.floor((offset - RAW) / 4 / WORDS);
  const pinsAt = (offset) => mcu.gpio.slice((((offset - RAW) / 4) % WORDS) * 8).slice(0, 8);
  const pack = (pins, width, of) => pins.reduce((sum, pin, n) => sum | (of(pin) << (width * n)), 0);
  const bank = mcu.peripherals[0x40028];
  const [read, write] = [bank.readUint32.bind(bank), bank.writeUint32.bind(bank)];
  bank.readUint32 = (offset) => {
    if (offset < SUMMARY) return read(offset);
    if (offset < SUMMARY + 8) {
      return pack(mcu.gpio.slice(8 * (offset - SUMMARY)).slice(0, 32), 1, (pin) => pin.irqValue);
    }
    return kinds[kindAt(offset)] ? pack(pinsAt(offset), 4, kinds[kindAt(offset)]) >>> 0 : 0;
  };
  bank.writeUint32 = (offset, value) => {
    if (offset < SUMMARY) return write(offset, value);
    pinsAt(offset).forEach((pin, n) => {
      if (kindAt(offset) === 0) pin.updateIRQValue((bank.rawWriteValue >> (4 * n)) & 15);
      if (kindAt(offset) === 1) pin.irqEnableMask = (value >> (4 * n)) & 15;
    });
    mcu.updateIOInterrupt();
  };
}

// The PWM as a duty for each pin, since making every edge is slow. Returns output(pin): the share
// of time for which the chip drives that pin high, or null if it does not drive it.
function pwm(mcu, base, changed) {
  const [CONTROL, DIVIDER, COMPARE, TOP, SLICE, PWM_FUNCTION] = [0, 1, 3, 4, 5, 4];
  const { words } = (mcu.peripherals[base] = registers(mcu, { written: changed }));
  for (let at = 0; at < 12 * SLICE; at += SLICE) [words[at + DIVIDER], words[at + TOP]] = [16, 65535];
  return (number) => {
    const pin = mcu.gpio[number];
    if (pin.functionSelect !== PWM_FUNCTION) return pin.outputEnable ? +pin.outputValue : null;
    const at = SLICE * (number < 32 ? (number >> 1) & 7 : 8 + ((number >> 1) & 3));
    const compare = (words[at + COMPARE] >>> (16 * (number & 1))) & 65535;
    const share = Math.min(1, compare / (words[at + TOP] + 1));
    return words[at + CONTROL] & (4 << (number & 1)) ? 1 - share : share;
  };
}

// Runs each PIO machine by an alarm, and only while it has something to do. One at full speed,
// such as an encoder's, makes a few laps at once whenever a pin or its block is touched.
// Returns the function to call when a pin has changed.
function pacedPio(mcu) {
  const [FULL_SPEED, SETTLING_STEPS, FIRST_RECEIVE] = [256, 40, 0x20];
  const wakers = mcu.pio.flatMap((block) => {
    const ofBlock = block.machines.map((machine) => {
      let isDue = false;
      const alarm = mcu.clock.createAlarm(() => {
        machine.curClockPhase = machine.clockDiv - FULL_SPEED;
        machine.step();
        isDue = false;
        wake();
      });
      function wake() {
        if (!machine.enabled || machine.waiting) return;
        if (machine.clockDiv === FULL_SPEED) {
          for (let step = 0; step < SETTLING_STEPS; step++) machine.step();
        } else if (!isDue) {
          isDue = true;
          alarm.schedule(((machine.clockDiv / FULL_SPEED) * 1e9) / mcu.clkSys);
        }
      }
      return wake;
    });
    const read = block.readUint32.bind(block);
    block.readUint32 = (offset) => {
      const value = read(offset);
      ofBlock[(offset - FIRST_RECEIVE) / 4]?.();
      return value;
    };
    afterWrite(block, () => ofBlock.forEach((wake) => wake()));
    return ofBlock;
  });
  return () => wakers.forEach((wake) => wake());
}

// The second core is never run. A soft reset restarts it, and waits for its greeting.
function secondCore(mcu, powerBase) {
  const [FIFO_STATUS, FIFO_READ, HAS_WORD, HAS_ROOM] = [0x50, 0x58, 1, 2];
  let greets = false;
  mcu.peripherals[powerBase] = registers(mcu, {
    written: (offset, value) => (greets ||= offset === 4 && !value),
  });
  const read = mcu.sio.readUint32.bind(mcu.sio);
  mcu.sio.readUint32 = (offset, core) => {
    if (offset === FIFO_STATUS) return HAS_ROOM | (greets ? HAS_WORD : 0);
    return offset === FIFO_READ ? +(greets = false) : read(offset, core);
  };
}

// As much of the XRP's LSM6DSO as XRPLib needs to start. It feels no motion.
function stillImu(bus) {
  const [WHO_AM_I, CONTROL] = [0x0f, 0x12];
  const memory = new Uint8Array(256);
  let at = null;
  bus.onConnect = (_address, reads) => {
    if (!reads) at = null;
    [memory[WHO_AM_I], memory[CONTROL]] = [0x6c, 0x04]; // a reset is over at once
    bus.completeConnect(true);
  };
  bus.onWriteByte = (byte) => {
    if (at === null) at = byte;
    else memory[at++] = byte;
    bus.completeWrite(true);
  };
  bus.onReadByte = () => bus.completeRead(memory[at++]);
}

module.exports = {
  SerialFlash, afterWrite, flashOnQmi, flashOnSsi, pacedPio, pinInterrupts, pwm, registers,
  secondCore, stillImu,
};
