"""Faults and events: each ends in a brake with its own reason."""

from itertools import cycle

import pytest

from stopline import codes
from support.rig import ENCODERS, Rig

EVENTS = {
    codes.STOP: "stop button",
    codes.LINK_LOST: "link lost",
    codes.WAS_RESET: "watchdog",
    codes.CRASHED: "program error",
    codes.BUMPER: "bump",
}


def cruising(**changes):
    return Rig(3.9, **changes).run(1, (40, 40))


@pytest.mark.parametrize(("event", "reason"), EVENTS.items())
def test_an_event_latches_until_resumed(event, reason):
    rig = cruising()
    assert (rig.step(event), rig.duties) == (reason, (0, 0))
    assert (rig.run(2, (-40, -40)).reason, rig.duties) == (reason, (0, 0))
    assert rig.step(codes.RESUME) == "clear"


def test_the_first_cause_is_kept_but_a_bump_is_always_named():
    rig = cruising()
    rig.step(codes.CRASHED)
    assert rig.step(codes.STOP) == "program error"
    assert rig.step(codes.BUMPER) == "bump"


def test_a_pressed_bumper_allows_only_reversing_after_a_resume():
    rig = cruising()
    rig.levels = codes.BUMPER
    rig.run(2)
    assert rig.step(codes.RESUME) == "too close"
    assert rig.run(0.02, (60, 0)).duties == (0, 0)
    assert rig.run(0.02, (-40, -40)).duties == (-40, -40)


def test_a_label_changes_nothing():
    assert cruising().step(codes.MARK_MISS | codes.MARK_FALSE_ALARM) == "clear"


@pytest.mark.parametrize("status", [codes.NO_READING, codes.FAULT])
@pytest.mark.parametrize("period_s", [0.02, 0.04, 0.06])
def test_a_dead_sensor_brakes_within_three_periods_or_50_ms(status, period_s):
    rig = cruising(sensor_period_s=period_s)
    rig.read(None)
    rig.hears(lambda _: (status, 0))
    assert 2 * period_s < rig.until("sensor fault") <= max(3 * period_s, 0.05)
    assert rig.step(codes.RESUME) == "sensor fault"
    rig.hears(rig.honest)
    assert rig.run(1).reason == "sensor fault"
    assert rig.step(codes.RESUME) == "clear"


def test_any_one_dead_sensor_of_several_is_a_fault():
    rig = cruising(others=[180]).hears(lambda _: (codes.NO_READING, 0), 1)
    assert rig.until("sensor fault") <= 0.18


def test_a_slow_sensors_long_silence_brakes_before_it_latches():
    rig = cruising()
    rig.read(None)
    assert rig.hears(lambda _: (codes.NO_READING, 0)).until("waiting for sensor") == 0.14
    assert rig.hears(rig.honest).read(None) == ["clear"]


def test_a_sensor_may_take_a_while_to_start_but_not_for_ever():
    rig = Rig()
    rig.hears(lambda _: (codes.NO_READING, 0)).want = (-40, -40)
    assert 1.5 < rig.until("sensor fault") < 1.75
    assert set(rig.reasons) == {"waiting for sensor", "sensor fault"}


@pytest.mark.parametrize("kind", [{}, ENCODERS])
def test_a_frozen_sensor_slows_the_robot_then_brakes_it_until_it_thaws(kind):
    rig = Rig(2.0, **kind).run(1, (40, 40))
    frozen = rig.honest(round(rig.gap_m * 1000))
    rig.hears(lambda _: frozen).run(0.3)
    assert rig.distance_mm == pytest.approx(rig.gap_m * 1000, abs=80)
    assert rig.distance_mm < frozen[1] - 30  # the track runs on
    assert rig.until("speed limit") < 0.2
    assert rig.until("waiting for sensor") < 0.7
    assert set(rig.run(70).reasons[-3500:]) == {"waiting for sensor"}
    rig.hears(rig.honest).until("clear", 0.4)


@pytest.mark.parametrize("kind", [{}, ENCODERS])
@pytest.mark.parametrize("gap_m", [0.45, 0.7, 2.0])
@pytest.mark.parametrize("percent", [20, 50, 100])
def test_a_sensor_frozen_from_the_start_leads_to_no_contact(kind, gap_m, percent):
    rig = Rig(gap_m, **kind).hears(lambda _: (codes.VALID, round(gap_m * 1000)))
    assert rig.run(20, (percent, percent)).duties == (0, 0)
    assert rig.gap_m > 0.05


def test_a_frozen_rear_sensor_brakes_a_reverse():
    rig = Rig(2.0, others=[180]).hears(lambda _: (codes.VALID, 2000), 1).run(0.2, (-50, -50))
    assert rig.until("waiting for sensor") < 1.1


def test_a_side_sensor_may_read_the_same_along_a_wall_but_not_through_a_turn():
    rig = Rig(19, others=[40]).hears(lambda _: (codes.VALID, 900), 1)
    assert set(rig.run(5, (50, 50)).reasons[10:]) == {"clear"}
    assert rig.run(3, (50, -50)).run(0.1, (50, 50)).reason == "waiting for sensor"


def in_steps_of_10_mm(gap_mm):
    return codes.VALID, gap_mm // 10 * 10


@pytest.mark.parametrize("kind", [{}, ENCODERS])
def test_following_at_a_steady_gap_with_a_quiet_sensor_is_no_stop(kind):
    rig = Rig(0.8, **kind).hears(in_steps_of_10_mm)
    rig.obstacle_mps = 0.4
    assert rig.run(15, (40, 40)).stops == 0


@pytest.mark.parametrize("kind", [{}, ENCODERS])
def test_a_leader_that_sets_off_with_us_leaves_no_memory_behind(kind):
    rig = Rig(1.105, **kind).hears(in_steps_of_10_mm).run(0.5)
    rig.want = (60, 60)
    for _ in range(300):
        rig.obstacle_mps = max(rig.obstacle_mps, rig.speed_mps)
        rig.step()
    assert rig.stops == 0


def test_a_request_too_weak_to_move_the_robot_does_not_keep_a_harder_one_from_trying():
    rig = Rig().hears(in_steps_of_10_mm)
    for wheel in rig.wheels:
        wheel.start_duty = 0.3
    assert rig.run(5, (25, 25)).reason == "waiting for sensor"
    assert rig.run(1.5, (50, 50)).duties == (50, 50)


def test_a_steady_reading_at_rest_is_no_fault():
    rig = Rig(3.0, brake_lag_s=1.0)
    rig.hears(lambda gap_mm: (codes.VALID, gap_mm // 10 * 10))
    assert "sensor fault" not in rig.run(1.5, (60, 60)).run(5, (0, 0)).reasons


@pytest.mark.parametrize(
    ("level", "reason"), [(codes.PAUSED, "saving log"), (codes.LATE, "overdue")]
)
def test_after_a_pause_the_robot_waits_for_fresh_readings(level, reason):
    rig = cruising()
    rig.hears(lambda _: (codes.NO_READING, 0)).levels = level
    assert rig.run(3).reason == reason
    rig.hears(rig.honest).levels = 0
    assert rig.read(None, None, None) == ["waiting for sensor"] * 2 + ["clear"]


@pytest.mark.parametrize(
    "counter",
    [
        lambda left, right: (0, right),
        lambda left, right: (left, 0),
        lambda left, right: (0, 0),
        lambda left, right: (-left, right),
        lambda left, right: (-left, -right),
    ],
)
def test_encoders_that_disagree_with_the_motors_are_a_fault(counter):
    rig = cruising(**ENCODERS)
    rig.counter = counter
    assert 0.4 < rig.until("encoder fault") < 1.7


def test_a_dead_encoder_at_a_low_duty_does_not_stop_a_memory_from_nearing():
    rig = Rig(1.5, **ENCODERS).run(3, (20, 20)).hears(lambda _: (codes.CLEAR, 0))
    rig.counter = lambda left, right: (0, 0)
    assert rig.run(10).reason == "echo lost"
    assert rig.gap_m > 0.1


def test_wheels_that_are_driven_and_do_not_turn_are_a_stall():
    rig = Rig(**ENCODERS)
    for wheel in rig.wheels:
        wheel.grip_mps2 = 0.0
    assert rig.run(2, (10, 10)).reason == "clear"  # too little duty to be sure of moving
    rig.want = (40, 40)
    assert 0.4 < rig.until("stall") < 0.5


@pytest.mark.parametrize("kind", ["single", "quadrature"])
def test_a_reversal_is_no_fault_and_gives_a_negative_speed(kind):
    rig = Rig(3.9, **ENCODERS | {"encoders": kind})
    if kind == "single":
        rig.counter = lambda left, right: (abs(left), abs(right))
    assert rig.run(2, (100, 100)).run(2, (-60, -60)).stops == 0
    assert rig["SPEED_MM_S"] == pytest.approx(-600, abs=30)


def test_a_stop_that_takes_more_room_than_allowed_for_latches():
    rig = Rig(**ENCODERS)
    for wheel in rig.wheels:
        wheel.brake_lag_s, wheel.rolling_mps2 = 1.0, 0.05
    rig.want = (50, 50)
    rig.until("weak brakes")
    assert rig.gap_m > 0


def test_the_tick_counters_wrap_unnoticed():
    early, late = (Rig(now_ms=start).run(5, (50, 50)) for start in (0, 2**30 - 2000))
    assert (late.reasons, late.gap_m) == (early.reasons, early.gap_m)


def test_a_rear_bumper_latches_and_then_refuses_only_reversing():
    rig = cruising()
    rig.levels = codes.BUMPER_BEHIND
    assert rig.run(2, (-40, -40)).reason == "bump"
    assert rig.step(codes.RESUME) == "too close"
    assert rig.run(0.02, (40, 40)).duties == (40, 40)


def test_counts_that_no_wheel_could_make_are_cut_to_15_metres_a_second():
    rig = Rig(9, **ENCODERS | {"metres_per_count": 0.1})
    rig.counter = lambda left, right: (4095, -4095)
    assert rig.run(0.2)["SPEED_MM_S"] == 0
    rig.counter = lambda left, right: (4095, 4095)
    assert rig.run(2)["SPEED_MM_S"] == 15000


def test_a_second_between_steps_and_wheels_far_apart_overflow_nothing():
    rig = Rig(9, **ENCODERS | {"metres_per_count": 0.1}).run(0.2)
    rig.counter = lambda left, right: (-4095, 4095)
    rig.now_ms += 5000
    rig.step()
    assert rig["SPEED_MM_S"] == 0


def test_a_short_pause_costs_only_its_own_time_and_cannot_latch():
    rig = cruising()
    rig.read(None)
    rig.hears(lambda _: (codes.NO_READING, 0)).levels = codes.LATE
    assert rig.run(0.2).reason == "overdue"
    rig.hears(rig.honest).levels = 0
    assert rig.read(None) == ["clear"]


def test_a_rear_sensor_that_gives_nonsense_refuses_only_reversing():
    rig, ranges_mm = Rig(others=[180]), cycle([600, 2300, 1400, 900, 2000, 1100, 1700])
    rig.hears(lambda _: (codes.VALID, next(ranges_mm)), 1).run(2)
    assert rig.run(0.02, (-30, -30)).reason == "waiting for sensor"
    assert rig.run(0.02, (30, 30)).reason == "clear"


def test_a_sensor_that_dies_just_as_the_robot_may_set_off_gets_no_time_to_start_up():
    rig = Rig()
    rig.want = (50, 50)
    assert rig.read(None, None, None)[-1] == "clear"
    assert rig.hears(lambda _: (codes.NO_READING, 0)).until("sensor fault") <= 0.18
