from itertools import pairwise

import pytest

from stopline.codes import CLEAR, FAULT, NEAR, VALID
from support.mishaps import drive, drives_begun, sonars
from support.simulated import DRIVE, in_process

TRIGGER, ECHO = 2, 3


def clone(rig, width_us, rise_us=500):
    """Put a module with this timing in the sonar's place. Returns the times of its pings."""
    wires, pings = rig.world.wires, []

    def triggered():
        if not wires.share(TRIGGER):
            assert not wires.inputs[ECHO], "triggered while ECHO was high"
            pings.append(rig.world.clock.now_us / 1e6)
            rig.world.after(rise_us / 1e6, wires.input, ECHO, 1)
            rig.world.after((rise_us + width_us) / 1e6, wires.input, ECHO, 0)

    wires.watchers[TRIGGER] = triggered
    return pings


@pytest.mark.parametrize("rise_us", [250, 2500, 12_000])
@pytest.mark.parametrize(
    ("width_us", "status", "range_mm"),
    [(10, NEAR, 0), (5800, VALID, 1000), (23_100, VALID, 3983), (23_300, CLEAR, 0)],
)
def test_only_the_width_of_the_echo_counts(bench, rise_us, width_us, status, range_mm):
    rig = bench("hc-sr04")
    pings = clone(rig, width_us, rise_us)
    readings = rig.listen(0.29)
    assert len(readings) == len(pings) == 5
    assert readings == [(status, pytest.approx(range_mm, abs=2))] * 5


def test_clear_comes_when_the_echo_is_overdue_not_when_it_falls(bench):
    rig = bench("hc-sr04")
    pings = clone(rig, 38_000)
    rig.listen(0.29)
    waits_s = [heard[0] - ping for heard, ping in zip(rig.heard, pings, strict=True)]
    assert waits_s == [pytest.approx(0.0237, abs=0.0003)] * 5


@pytest.mark.parametrize("width_us", [70_000, 130_000, 200_000])
def test_a_slow_clone_is_clear_and_never_silent_long_enough_to_seem_dead(bench, width_us):
    rig = bench("hc-sr04")
    clone(rig, width_us, rise_us=2000)
    assert rig.statuses(1.5) == {CLEAR}
    assert max(later[0] - earlier[0] for earlier, later in pairwise(rig.heard)) < 0.125


@pytest.mark.parametrize("count", [1, 2, 3, 4])
@pytest.mark.parametrize("hold_us", [38_000, 47_000, 70_000, 130_000, 200_000])
def test_no_clone_dabs_the_brakes_in_open_space(tmp_path, count, hold_us):
    board = in_process(tmp_path, sonars(count), sonar_us=(2300, hold_us))
    board.world.set_room(30, 30)
    board.world.face_wall(15)
    assert board.run(DRIVE.replace("sleep(7)", "sleep(2)")) is None
    assert board.output.split()[0] == "clear"
    assert drives_begun(board.world) == 1


def test_a_clone_gets_its_rest_after_a_long_pulse(bench):
    rig = bench("hc-sr04")
    pings = clone(rig, 67_000, rise_us=2300)
    rig.listen(0.5)
    assert min(later - earlier for earlier, later in pairwise(pings)) > 0.0693 + 0.01


@pytest.mark.parametrize(("shown_us", "within_s"), [(38_000, 0.18), (None, 0.25), (200_000, 0.25)])
def test_an_echo_that_sticks_in_mid_ping_brakes_as_soon_as_it_is_no_clones(shown_us, within_s):
    stuck_s = []

    def stick(world):
        world.fault("echo latched")
        stuck_s.append(world.state()["time_s"])

    def show_then_stick(world):
        stuck_s.append(world.state()["time_s"])
        world.fault("echo lost", bool(shown_us))
        world.after(0.3, world.wires.watchers.update, {TRIGGER: lambda: stick(world)})

    outcome = drive(show_then_stick, 0.1, wall_m=2.8, sonar_us=(460, shown_us or 38_000))
    assert outcome.last_reason == "sensor fault"
    assert 0 < outcome.brake_delay_s - (stuck_s[1] - stuck_s[0]) < within_s


def test_an_echo_that_stays_high_is_a_fault_until_it_falls(bench):
    rig = bench("hc-sr04")
    clone(rig, 1_000_000)
    first, second, *rest = rig.listen(0.95)
    assert (first, second, set(rest)) == ((CLEAR, 0), (CLEAR, 0), {(FAULT, 0)})
    clone(rig, 5800)
    rig.listen(0.1)
    assert rig.statuses(0.2) == {VALID}


def test_an_echo_that_never_rises_is_a_fault_at_every_ping(bench):
    rig = bench("hc-sr04")
    rig.world.fault("sensor unplugged")
    assert rig.listen(0.29) == [(FAULT, 0)] * 5


def test_one_pin_sonars_take_turns_with_the_others(tmp_path):
    table = sonars(3)
    for wires, kind in zip(table["range"], ("parallax-ping", "grove-ultrasonic"), strict=False):
        del wires["trigger"]
        wires.update(sensor=kind, signal=wires.pop("echo"))
    board = in_process(tmp_path, table, noise=False)
    board.world.set_room(3, 3)
    board.world.place(2.42, 1.92, 0)
    for heard, wall_mm in zip(listen_to(board, 0.6), (500, 2340, 1000), strict=True):
        assert [mm for _, mm in heard] == pytest.approx([wall_mm] * 5, abs=2)


def listen_to(board, seconds):
    """Each sonar's (seconds, mm)."""
    sensors = board.load("stopline.drivers").open_ranges(board.world.built["wiring"]["ranges"], {})
    heard = [[] for _ in sensors]
    for sonar, own in zip(sensors, heard, strict=True):
        sonar.start(lambda _, mm, own=own: own.append((board.world.clock.now_us / 1e6, mm)))
    board.load("stopline.rp2.tick").Tick(lambda _: [sonar.tick(0) for sonar in sensors])
    board.sleep(seconds)
    return heard


@pytest.mark.parametrize("count", [2, 3, 4])
def test_sonars_take_turns_of_40_ms_and_each_hears_only_its_own_wall(tmp_path, count):
    board = in_process(tmp_path, sonars(count), noise=False)
    board.world.place(2.42, 1.08, 0)
    heard = listen_to(board, 1)
    for readings, wall_mm in zip(heard, (500, 2340, 1840, 1000), strict=False):
        times_s, ranges_mm = zip(*readings, strict=True)
        assert ranges_mm == pytest.approx([wall_mm] * len(readings), abs=2)
        periods_s = [later - earlier for earlier, later in pairwise(times_s)]
        assert periods_s == pytest.approx([0.04 * count] * len(periods_s), abs=0.001)
        assert len(readings) >= 25 // count


def test_a_dead_sonar_costs_the_others_no_turn(tmp_path):
    board = in_process(tmp_path, sonars(3), noise=False)
    board.world.fault("sensor unplugged", sensor="s0")
    board.world.fault("echo latched", sensor="s1")
    heard = listen_to(board, 1.2)
    assert [sum(mm > 0 for _, mm in readings) for readings in heard] == [0, 0, 10]
