// An RP2040 or RP2350 that support/js_chip.py drives: one line of JSON in, and one line out.
// Arguments: the chip's name, a dump of its flash, and the pins to tell of.
const fs = require("node:fs");
const readline = require("node:readline");
const library = require("./library.cjs");
const parts = require("./peripherals.cjs");
require("./instructions.cjs");
const { RP2040, RP2350, USBCDC } = library("index.js");

const NAP_NS = 500e3;
const [name, image, ...watched] = process.argv.slice(2);
const mcu = name === "RP2350" ? new RP2350({ coreArch: "arm" }) : new RP2040();
const { clock } = mcu;
const [core] = mcu.core;
const ignore = () => {};
mcu.logger = { debug: ignore, info: ignore, warn: ignore, error: ignore };
mcu.flash.set(fs.readFileSync(image));

// What has happened since the last answer.
const news = { outputs: [], erases: [], printed: [], connected: false, reset: false };
const flash = new parts.SerialFlash(mcu, () => news.erases.push(clock.nanos));
const bases = name === "RP2350" ? startRp2350() : startRp2040();

function startRp2040() {
  parts.flashOnSsi(mcu, flash);
  // The flash's select pin reads high, so BOOTSEL is not pressed.
  const read = mcu.sio.readUint32.bind(mcu.sio);
  mcu.sio.readUint32 = (offset, from) => (offset === 0x08 ? 2 : read(offset, from));
  core.VTOR = 0x10000100; // past the second-stage loader
  core.reset();
  return { power: 0x40010, pins: 0x40014, pads: 0x4001c, pwm: 0x40050, watchdog: 0x40058 };
}

function startRp2350() {
  parts.flashOnQmi(mcu, flash);
  parts.pinInterrupts(mcu);
  // The flash's select pin reads high, so BOOTSEL is not pressed.
  mcu.peripherals[0x40030] = parts.registers(mcu, { read: (offset) => (offset === 0x18) << 9 });
  mcu.clkSys = 150e6;
  mcu.watchdog.timer.frequency = 1e6; // only the RP2040's counts twice a microsecond
  mcu.reset();
  return { power: 0x40018, pins: 0x40028, pads: 0x40038, pwm: 0x400a8, watchdog: 0x400d8 };
}

parts.secondCore(mcu, bases.power);
parts.stillImu(mcu.i2c[1]);
mcu.peripherals[bases.watchdog].onWatchdogTrigger = () => (news.reset = true);

// Pins.
const output = parts.pwm(mcu, bases.pwm, tellOutputs);
const wakePio = parts.pacedPio(mcu);
const told = new Map(watched.map((pin) => [+pin, null]));
const driven = new Map();

function tellOutputs() {
  for (const [pin, before] of told) {
    told.set(pin, output(pin));
    if (output(pin) !== before) news.outputs.push([clock.nanos, pin, output(pin)]);
  }
}

function showInput(pin) {
  const level = Boolean(driven.get(pin.index) ?? pin.pullupEnabled);
  if (level !== pin.rawInputValue) pin.setInputValue(level);
  wakePio();
}

parts.afterWrite(mcu.peripherals[bases.pins], tellOutputs);
parts.afterWrite(mcu.sio, (offset) => offset < 0x50 && tellOutputs());
parts.afterWrite(mcu.peripherals[bases.pads], (offset) => {
  const pin = mcu.gpio[offset / 4 - 1];
  if (pin) showInput(pin);
});

// The console.
const usb = new USBCDC(mcu.usbCtrl);
const typed = [];
usb.onDeviceConnected = () => (news.connected = true);
usb.onSerialData = (bytes) => news.printed.push(...bytes);

function sleepUntil(endNs, isAsleep) {
  while (clock.nanos < endNs && isAsleep()) {
    const leftNs = endNs - clock.nanos;
    clock.tick(clock.nextAlarm ? Math.min(clock.nanosToNextAlarm, leftNs) : leftNs);
  }
}

function runUntil(endNs) {
  const cycleNs = 1e9 / mcu.clkSys;
  while (clock.nanos < endNs && !news.reset) {
    if (core.waiting) {
      sleepUntil(endNs, () => core.waiting);
      continue;
    }
    const [hadEvent, cycles] = [core.eventRegistered, core.cycles];
    core.executeInstruction();
    clock.tick((core.cycles - cycles) * cycleNs);
    // Some builds wake themselves from every WFE, and so never sleep. That is slow to emulate.
    if (hadEvent && !core.eventRegistered) {
      sleepUntil(clock.nanos + NAP_NS, () => !core.interruptsUpdated);
    }
  }
}

const requests = {
  run({ lengthNs, sliceNs, inputs, keys }) {
    for (const [atNs, pin, level] of inputs) {
      const alarm = clock.createAlarm(() => showInput(driven.set(pin, level) && mcu.gpio[pin]));
      alarm.schedule(Math.max(0, atNs - clock.nanos));
    }
    typed.push(...keys);
    const endNs = clock.nanos + lengthNs;
    do {
      while (typed.length && !usb.txFIFO.full) usb.sendSerialByte(typed.shift());
      runUntil(clock.nanos + sliceNs);
    } while (clock.nanos < endNs && !(news.outputs.length || news.printed.length || news.reset));
    return { ...news, nowNs: clock.nanos };
  },
  dump: ({ path }) => fs.writeFileSync(path, mcu.flash),
};

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const request = JSON.parse(line);
  console.log(JSON.stringify(requests[request.do](request) ?? {}));
  Object.assign(news, { outputs: [], erases: [], printed: [] });
});
