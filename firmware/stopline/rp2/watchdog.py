# What machine.WDT cannot do: stop the watchdog, and tell whether it caused a reset.
import machine

from . import IS_RP2350

# Worked out here, since these are past 31 bits and would allocate when the heap may be full.
_CONTROL = 0x400D8000 if IS_RP2350 else 0x40058000
_CONTROL_CLEAR = _CONTROL + 0x3000  # the alias that clears the bits written to it
_SCRATCH4 = _CONTROL + 0x1C
_ENABLE = 1 << 30
# The SDK leaves this in SCRATCH4 when it starts the watchdog, and 0 on machine.reset().
_STARTED = 0x6AB73121


def runs() -> bool:
    return bool(machine.mem32[_CONTROL] & _ENABLE)


def caused_reset() -> bool:
    # reset_cause() alone also says WDT_RESET after machine.reset(). The answer outlasts soft
    # resets, until stop().
    return machine.reset_cause() == machine.WDT_RESET and machine.mem32[_SCRATCH4] == _STARTED


def stop() -> None:
    machine.mem32[_CONTROL_CLEAR] = _ENABLE
    machine.mem32[_SCRATCH4] = 0
