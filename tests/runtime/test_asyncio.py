"""On real MicroPython with its own asyncio, except where a test says otherwise."""

import pytest

from stopline_host.errors import StoplineError
from support.mishaps import HOLDS, drives_s
from support.simulated import BRAKED, in_process, on_micropython

# The heartbeat notes how long each of its waits really took.
PROGRAM = """
import asyncio, time
from stopline import Robot

waits_ms = [0]

async def heartbeat():
    while True:
        then_ms = time.ticks_ms()
        await asyncio.sleep_ms(5)
        waits_ms.append(time.ticks_diff(time.ticks_ms(), then_ms))

async def work(robot):
{body}

async def main():
    beat = asyncio.create_task(heartbeat())
    await asyncio.sleep_ms(20)
    {opening} Robot() as robot:
        await work(robot)
    await asyncio.sleep_ms(20)
    beat.cancel()

asyncio.run(main())
"""
APPROACH = """
robot.drive(0.6, 0.6)
while not robot.braking:
    await asyncio.sleep(0.02)
reasons = {robot.reason}
for _ in range(200):  # through the save
    await asyncio.sleep(0.02)
    reasons.add(robot.reason)
print(*reasons, sep=",")
"""


def program(body, opening="async with"):
    body = "".join(f"    {line}\n" for line in body.strip().splitlines())
    return PROGRAM.format(body=body, opening=opening)


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    with on_micropython(tmp_path_factory.mktemp("sim"), ticks_start_ms=2**30 - 6000) as both:
        yield both


@pytest.fixture
def fresh(simulated):
    robot, board = simulated
    board.run("import sys\nif 'stopline.runtime.session' in sys.modules:\n"
              "    sys.modules['stopline.runtime.session'].Session.last_state = None\n"
              "import asyncio\nasyncio.new_event_loop()")  # fmt: skip
    robot.world.face_wall(1.0)
    return robot.world, board


def test_a_task_stops_for_a_wall_and_only_the_flash_holds_up_the_others(fresh):
    world, board = fresh
    erases = world.state()["erases"]
    printed = board.run(program(APPROACH) + "print(sum(ms for ms in waits_ms if ms > 20))")
    reasons, stalled_ms = printed.split()[0], int(printed.split()[-1])
    assert reasons in HOLDS
    assert 0.2 < world.state()["gap_m"] < 0.6
    # An erase takes 45 ms and its pages 7. The wait is 5 ms, and may end a 10 ms tick late.
    assert stalled_ms < 67 * (world.state()["erases"] - erases)


@pytest.mark.parametrize("opening", ["with", "async with"])
def test_a_ctrl_c_brakes_although_the_task_never_hears_of_it(fresh, opening):
    world, board = fresh
    world.face_wall(2.5)
    world.when_moving(0.5, "ctrl_c")
    with pytest.raises(StoplineError, match="KeyboardInterrupt"):
        board.run(program("robot.drive(0.5, 0.5)\nawait asyncio.sleep(9)", opening))
    assert (world.state()["motors"], world.state()["watchdog_ms"]) == (BRAKED, 0)
    assert drives_s(world)[-1] == pytest.approx(0.5, abs=0.05)
    after = "with Robot() as robot:\n    print(robot.reason)"
    assert board.run(after).strip() == "stop button"


def test_a_cancelled_block_brakes_without_a_latch(fresh):
    world, board = fresh
    source = """
import asyncio
from stopline import Robot

async def back_away():
    async with Robot() as robot:
        robot.drive(-0.5, -0.5)
        await asyncio.Event().wait()

async def main():
    try:
        await asyncio.wait_for(back_away(), 1.5)
    except asyncio.TimeoutError:
        async with Robot() as robot:
            print(robot.reason)

asyncio.run(main())
"""
    assert board.run(source).strip() == "idle"
    assert 0.5 < drives_s(world)[-1] < 1.5


def test_other_tasks_and_a_flag_set_by_a_timer_go_on_until_the_button(fresh):
    world, board = fresh
    world.after(2, "press_button")
    body = """
import machine
flag = asyncio.ThreadSafeFlag()
timer = machine.Timer(mode=machine.Timer.ONE_SHOT, period=300, callback=lambda _: flag.set())
async def note(name, waiting):
    await waiting
    print(name)
await asyncio.gather(note("button", robot.button_pressed()), note("flag", flag.wait()))
print(robot.reason)
"""
    assert board.run(program(body)).split() == ["flag", "button", "idle"]


def test_in_process_a_timed_move_after_ready_is_whole_whenever_the_log_is_saved(tmp_path):
    board = in_process(tmp_path)
    board.world.lift()
    body = """
for count in range(10):
    await robot.ready()
    robot.drive(-0.5, -0.5)
    await asyncio.sleep(0.5)
    robot.drive(0, 0)
    await asyncio.sleep(0.8 + 0.15 * count)
"""
    assert board.run(program(body), seconds=60) is None
    assert drives_s(board.world) == pytest.approx([0.5] * 10, abs=0.02)


def test_in_process_a_robot_opened_outside_the_loop_takes_no_save_for_an_obstacle(tmp_path):
    board = in_process(tmp_path)
    board.world.face_wall(1.0)
    source = program(APPROACH).replace("asyncio.run(main())", "")
    source += "with Robot() as robot:\n    asyncio.run(work(robot))"
    assert board.run(source, seconds=20) is None
    assert board.output.splitlines()[0] in HOLDS
    assert board.world.state()["gap_m"] < 0.6
