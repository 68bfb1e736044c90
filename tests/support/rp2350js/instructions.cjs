// Instructions that rp2350js lacks or gets wrong, from the Armv8-M reference manual.
// Each repair returns the cycles that it took, or nothing to leave the instruction to the library.
const library = require("./library.cjs");

const PC = 15;
const bits = (value, lowest, count) => (value >>> lowest) & ((1 << count) - 1);

function repair(file, name, ours) {
  const module = library(`cortex-m33/${file}.js`);
  const theirs = module[name];
  module[name] = (core, a, b, c) => ours(core, a, b, c) ?? theirs(core, a, b, c);
}

// VLDR and VSTR of a double moved only its first word.
function moveDouble({ regs, chip }, first, second) {
  if ((first & 0xff20) !== 0xed00 || bits(second, 8, 4) !== 0b1011) return;
  const words = new Uint32Array(regs.s.buffer).subarray(2 * bits(second, 12, 4));
  const base = bits(first, 0, 4) === PC ? regs.pc & ~3 : regs.r[bits(first, 0, 4)];
  const address = base + (bits(first, 7, 1) ? 4 : -4) * bits(second, 0, 8);
  for (const half of [0, 1]) {
    if (bits(first, 4, 1)) words[half] = chip.readUint32(address + 4 * half);
    else chip.writeUint32(address + 4 * half, words[half]);
  }
  return 3;
}

// VRINTZ rounds toward zero. VRINTR and VRINTX round to the nearest, and a tie to the even one.
function roundFloat({ regs }, first, second) {
  const form = ((first & 0xffbf) << 16) | (second & 0x0fd0);
  const towardZero = form === (0xeeb60ac0 | 0);
  if (!towardZero && form !== (0xeeb60a40 | 0) && form !== (0xeeb70a40 | 0)) return;
  const value = regs.s[2 * bits(second, 0, 4) + bits(second, 5, 1)];
  const nearest = Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
  regs.s[2 * bits(second, 12, 4) + bits(first, 6, 1)] = towardZero ? Math.trunc(value) : nearest;
  return 1;
}

// ADR.W counts from a PC that is aligned to a word.
function wideAddress(core, first, second) {
  const sign = { 0xf20f: 1, 0xf2af: -1 }[first & 0xfbff];
  if (!sign || bits(second, 15, 1)) return;
  const offset = (bits(first, 10, 1) << 11) | (bits(second, 12, 3) << 8) | bits(second, 0, 8);
  core.regs.r[bits(second, 8, 4)] = ((core.currentInstrAddr + 4) & ~3) + sign * offset;
  return 1;
}

// ADD Rd, PC reads the instruction's address plus four.
function addPc({ regs }, address, opcode) {
  if ((opcode & 0xfff8) !== 0x4478) return;
  regs.r[bits(opcode, 0, 3)] += address + 4;
  return 1;
}

// The GPIO coprocessor (RP2350 datasheet, section 3.6.1) reached only 32 pins, and had no MCRR.
const [SET, CLEAR] = [2, 3];
const SIO_ALIASES = [0x00, 0x18, 0x08, 0x10]; // put, toggle, set and clear

function gpioCoprocessor({ regs, chip }, first, second) {
  if (bits(second, 8, 4) !== 0) return;
  const isPair = (first & 0x0fe0) === 0x0c40; // MCRR or MRRC
  const [low, high, target] = [bits(second, 12, 4), bits(first, 0, 4), bits(second, 0, 4)];
  const register = target & 4 ? 0x30 : 0x10; // output enables, or outputs
  const read = (bank) =>
    target & 8 ? chip.gpioValues(32 * bank) : chip.sio.readUint32(register + 4 * bank, 0);
  const write = (bank, how, value) =>
    chip.sio.writeUint32(register + 4 * bank + SIO_ALIASES[how], value, 0);

  if (bits(first, 4, 1)) {
    regs.r[low] = read(isPair ? 0 : target & 1);
    if (isPair) regs.r[high] = read(1);
    return 1;
  }
  const operation = isPair ? bits(second, 4, 4) : bits(first, 5, 3);
  const [value, other] = [regs.r[low], regs.r[high]];
  if (operation >= 8) {
    write(other, operation - 8, value); // the second register picks the bank
  } else if (operation === 4) {
    write(value >> 5, other & 1 ? SET : CLEAR, 1 << value); // one pin, to a level
  } else if (operation > 4) {
    if (!isPair || other & 1) write(value >> 5, operation - 4, 1 << value); // one pin, if asked
  } else {
    write(isPair ? 0 : target & 1, operation, value);
    if (isPair) write(1, operation, other);
  }
  return 1;
}

repair("execute-fpu", "fpuExecute", (core, a, b) => moveDouble(core, a, b) ?? roundFloat(core, a, b));
repair("execute-thumb32", "executeThumb32", (core, _address, a, b) => wideAddress(core, a, b));
repair("execute-thumb16", "executeThumb16", addPc);
repair("coprocessor", "coprocessorExecute", gpioCoprocessor);

// The RP2040's core has the same fault in ADD Rd, PC. Only MicroPython's native code, in RAM, uses it.
const m0 = library("cortex-m0-core.js").CortexM0Core.prototype;
const executeM0 = m0.executeInstruction;
m0.executeInstruction = function () {
  const address = this.PC & ~1;
  const cycles = executeM0.call(this);
  if (address >= 0x20000000 && (this.PC & ~1) === address + 2) {
    const opcode = this.readUint16(address);
    if ((opcode & 0xfff8) === 0x4478) this.registers[bits(opcode, 0, 3)] += 2;
  }
  return cycles;
};
