"""Timeouts and asyncio, as machine code and with the board's own event loop."""

import pytest

from support.chip_rig import at_repl

ASYNCIO = """
import asyncio
from stopline import Robot

async def main():
    async with Robot() as robot:
        with robot.close_up(gap_mm=60):
            robot.drive(0.5, 0.5, timeout_s=0.1)
            await asyncio.sleep(0.2)
        robot.drive(0.5, 0.5)
        await asyncio.sleep(9)

asyncio.run(main())
"""


def test_a_task_s_request_runs_out_and_a_ctrl_c_brakes_it():
    rig = at_repl()
    rig.start(ASYNCIO)
    rig.run_until(lambda: rig.driving, within_s=5)
    set_off_s = rig.now_s
    rig.run(0.3)
    assert rig.braked_at_s(set_off_s) - set_off_s == pytest.approx(0.1, abs=0.015)
    assert rig.driving
    rig.usb.send(b"\x03")
    rig.run_until(lambda: rig.braked, within_s=0.05)
    rig.run(0.2)
    assert rig.braked
