"""The bumper's delay on the emulated chip, at every moment of a span of driving."""

import multiprocessing

from support.chip_rig import BUMPER_PIN, at_repl

# Backward, since those pins are braked last; and with a new duty for the steps to apply.
_BUSY = """
    while True:
        for effort in -0.5, -0.6:
            robot.drive(effort, effort)
            gc.collect()
"""


def bumper_delays_s(sensor, span_s, every_s):
    """While the program collects: `every_s` where an interrupt would wait, else each millisecond.

    Each press is made in a fork of the emulator, so that the drive itself goes on undisturbed.
    """
    rig = at_repl(sensor, gap_m=1.5)
    rig.drive_with(_BUSY, "live = [(n, n) for n in range(2000)]")
    rig.run(0.05)
    processes = multiprocessing.get_context("fork")
    delay_s = processes.Value("d")

    def press():
        since_s = rig.now_s
        rig.drive(BUMPER_PIN, 0)
        rig.run(0.001)
        assert rig.braked
        delay_s.value = rig.motor_changes[-1][0] - since_s

    delays_s, pressed_s, end_s = [], 0, rig.now_s + span_s
    while rig.now_s < end_s:
        rig.run(every_s)
        assert rig.driving
        if rig.mcu.core.ipsr or rig.mcu.core.pm or rig.now_s > pressed_s + 0.001:
            pressed_s = rig.now_s
            fork = processes.Process(target=press)
            fork.start()
            fork.join()
            assert fork.exitcode == 0
            delays_s.append(delay_s.value)
    return delays_s
