# Imported by /boot.py, the only file that runs after every kind of reset. A soft reset freezes
# each PWM pin where it was, and leaves the watchdog counting. This needs no settings, and must
# not raise: the user's own boot.py follows it.
from machine import Pin

braked = False
try:
    with open("/stopline.brake") as lines:
        for line in lines:
            pin, level = line.split()
            Pin(int(pin), Pin.OUT, value=int(level))
            braked = True
    del lines  # it holds a buffer of 1 KiB
except (OSError, ValueError):
    braked = False

from . import awake, chip  # noqa: E402, F401  (after the pins, as imports take milliseconds)

if chip.watchdog_runs():
    chip.stop_watchdog()
try:
    chip.flash.mount()
except OSError:
    pass  # the files are not littlefs's, on an image built that way
