# Imported by /boot.py, the only file that runs after every kind of reset. A soft reset freezes
# each PWM pin where it was, and leaves the watchdog counting. This needs no settings, and must
# not raise: the user's own boot.py follows it.
import sys
from time import ticks_ms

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
braked_at_ms = ticks_ms()  # `stopline check` reads this, and after_watchdog

# After the pins, as imports take milliseconds.
from . import KEPT_AS  # noqa: E402
from .rp2 import sleep, watchdog  # noqa: E402, F401
from .rp2.flash import flash  # noqa: E402

sys.modules[KEPT_AS] = sys.modules["stopline"]
if watchdog.runs():
    watchdog.stop()
after_watchdog = watchdog.caused_reset()
try:
    flash.mount()
except OSError:
    pass  # the files are not littlefs's, on an image built that way
