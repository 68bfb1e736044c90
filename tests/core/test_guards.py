"""Things ahead: when the core slows, brakes, holds and lets go."""

import pytest

from stopline import codes
from stopline.core import state
from stopline_host.fold import guard_line_m, speed_cap_mps, stop_gap_m
from stopline_host.neuron import Neuron, Rule
from support.rig import ENCODERS, KIT_RULE, Rig

both_kinds = pytest.mark.parametrize("kind", [{}, ENCODERS], ids=["no encoders", "encoders"])


def parked_at_a_wall(**changes):
    rig = Rig(**changes).run(8, (50, 50))
    assert rig.duties == (0, 0)
    return rig


def test_nothing_moves_before_every_sensor_has_given_three_readings():
    rig = Rig(others=[180]).run(0.14, (50, 50))
    assert set(rig.reasons) == {"waiting for sensor"}
    assert (rig.step(), rig.duties) == ("clear", (50, 50))


def test_open_space_lets_the_robot_start():
    rig = Rig(gap_m=9).run(0.2, (30, 40))
    assert (rig.duties, rig.distance_mm) == ((30, 40), None)


def test_no_request_is_idle():
    assert Rig().run(1).reason == "idle"


@both_kinds
@pytest.mark.parametrize("rule", [KIT_RULE, Rule()])
@pytest.mark.parametrize("percent", [20, 50])
def test_an_approach_is_one_stop_on_the_neurons_line(kind, rule, percent):
    rig = Rig(2.9, rule, **kind).run(0.1, (percent, percent))
    rig.until("neuron")
    brakes_at_m, rests_at_m = stop_gap_m(rig.profile, Neuron(), rule, percent / 100)
    assert rig.gap_m == pytest.approx(brakes_at_m, abs=0.02)
    assert rig["SAYS_STOP"]
    assert rig["FED_GAP_MM"] == rig.distance_mm == pytest.approx(rig.gap_m * 1000, abs=5)
    assert rig["FED_CLOSING_MM_S"] == pytest.approx(percent * 10, abs=25)
    assert rig["SPEED_MM_S"] == pytest.approx(percent * 10, abs=25)
    assert "speed limit" not in rig.run(10).reasons
    assert (rig.stops, rig.reason) == (1, "neuron")
    assert rests_at_m - 0.02 < rig.gap_m < rests_at_m + 0.1


@both_kinds
def test_in_shadow_mode_the_neuron_is_logged_and_the_guard_brakes(kind):
    rig = Rig(shadow=True, **kind).run(0.1, (50, 50))
    while not rig["SAYS_STOP"]:
        rig.step()
    assert rig.duties == (50, 50)
    rig.until("stopping distance")
    assert rig.gap_m == pytest.approx(guard_line_m(rig.profile, 0.5), abs=0.02)
    assert rig.run(5).stops == 1


@both_kinds
def test_with_weak_brakes_the_robot_slows_and_the_neuron_still_makes_the_stop(kind):
    rig = Rig(2.4, brake_lag_s=0.5, **kind).run(0.1, (70, 70))
    rig.until("speed limit")
    assert rig.gap_m > guard_line_m(rig.profile, 0.7) + 0.15
    rig.until("neuron")
    assert rig.stops == 1


def test_the_guard_brakes_when_no_room_is_left_to_slow_down():
    rig = Rig(9, brake_lag_s=1.0).run(1, (50, 50))
    rig.gap_m = 0.7
    rig.until("stopping distance", 0.2)
    assert not rig["SAYS_STOP"]


def test_the_guard_allows_for_a_leader_that_may_stop_at_once():
    rig = Rig(9, brake_lag_s=0.5, **ENCODERS).run(1, (50, 50))
    rig.gap_m, rig.obstacle_mps = 0.36, 0.5
    rig.until("stopping distance", 0.3)
    assert not rig["SAYS_STOP"]


def test_the_guard_stops_short_of_the_blind_zone():
    rig = Rig(0.8, shadow=True, sensor_blind_m=0.2).run(8, (15, 15))
    assert rig.reason == "stopping distance"
    assert 0.25 < rig.gap_m < 0.32


@both_kinds
def test_a_thing_that_comes_at_2_metres_a_second_finds_the_robot_at_rest(kind):
    rig = Rig(9, **kind).run(1, (60, 60))
    rig.gap_m, rig.obstacle_mps = 3.0, -2.0
    while rig.gap_m > 0:
        rig.step()
    assert rig.speed_mps < 0.02


@both_kinds
def test_a_leader_at_our_speed_is_followed(kind):
    rig = Rig(0.8, **kind)
    rig.obstacle_mps = 0.5
    assert rig.run(6, (50, 50)).stops == 0
    assert rig["FED_CLOSING_MM_S"] == pytest.approx(0, abs=25)


def test_a_slower_request_that_is_safe_is_let_go():
    rig = Rig(3.5, Rule()).run(0.1, (90, 90)).run(8)
    assert rig.reason == "neuron"
    assert rig.run(1, (10, 10)).duties == (10, 10)


def test_a_stop_ends_slowly_and_soon_after_the_obstacle_leaves():
    rig = parked_at_a_wall()
    rig.gap_m = 3.0
    assert 1 < rig.until("clear") < 2.6


def test_an_obstacle_that_comes_at_a_held_robot_keeps_it_held():
    rig = parked_at_a_wall()
    rig.want = (0, 0)
    rig.gap_m, rig.obstacle_mps = 1.3, -1.0
    assert "clear" not in rig.run(1.1, (50, 50)).reasons[-55:]


def test_the_reach_caps_the_speed_and_keeps_the_curve():
    rig = Rig(9, sensor_reach_m=0.5).run(1, (100, 80))
    left, right = rig.duties
    assert rig.reason == "speed limit"
    assert (left + right) / 200 == pytest.approx(speed_cap_mps(rig.profile), abs=0.02)
    assert right / left == pytest.approx(0.8, abs=0.02)
    assert rig.run(1, (-100, -100)).duties == (-100, -100)


def test_a_robot_faster_than_its_duty_suggests_is_slowed():
    rig = Rig(19, sensor_reach_m=1.0, **ENCODERS)
    for wheel in rig.wheels:
        wheel.top_speed_mps = 3.0
    assert rig.run(3, (80, 80)).speed_mps < 1.5  # its capped duty alone would give 2.4 m/s


# Sensors that look other ways.


def with_a_wall_behind(behind_m=1.5, **changes):
    rig = Rig(3.0, others=[180], **changes)
    return rig.hears(lambda gap_mm: rig.honest(round(1000 * (3 + behind_m)) - gap_mm), 1)


@both_kinds
def test_a_rear_sensor_stops_a_reverse_and_leaves_forward_free(kind):
    rig = with_a_wall_behind(**kind).run(0.2, (-50, -50))
    rig.until("neuron")
    assert (rig["FED_SENSOR"], rig["SAYS_STOP"]) == (1, 1)
    assert 0.4 < 4.5 - rig.run(3).gap_m < 0.5
    assert state.distance_mm(rig.state, 1) == pytest.approx(4500 - rig.gap_m * 1000, abs=5)
    assert rig.run(0.1, (50, 50)).duties == (50, 50)


def test_a_wall_close_behind_is_not_what_the_neuron_is_fed_while_going_forward():
    rig = with_a_wall_behind(0.1).run(0.5, (50, 50))
    assert (rig.stops, rig["FED_SENSOR"], rig["SAYS_STOP"]) == (0, 0, 0)


def test_with_no_rear_sensor_reversing_is_free():
    assert Rig(0.1).run(0.2, (-100, -100)).duties == (-100, -100)


@pytest.mark.parametrize(
    ("facing", "range_mm", "stops"), [(40, 300, 1), (40, 450, 0), (90, 60, 0)]
)
def test_a_sensor_to_one_side_stops_the_robot_only_for_what_is_in_its_path(
    facing, range_mm, stops
):
    rig = Rig(9, others=[facing]).run(1, (50, 50))
    assert rig.hears(lambda _: rig.honest(range_mm), 1).run(1).stops == stops


def test_the_gap_ahead_is_from_the_sensor_that_looks_most_nearly_ahead():
    rig = Rig(2.0, others=[40, 180])
    rig.hears(lambda _: rig.honest(500), 1).hears(lambda _: rig.honest(100), 2).run(1)
    assert state.sensor_ahead(rig.state) == state.FIRST_SENSOR


# Steering away.


@both_kinds
@pytest.mark.parametrize("want", [(-50, -50), (40, -40), (-40, 40), (60, 0), (0, 60), (45, -40)])
def test_a_held_robot_can_reverse_turn_and_pivot(kind, want):
    assert parked_at_a_wall(**kind).run(0.3, want).duties == want


@pytest.mark.parametrize("want", [(50, 45), (40, 50), (50, 50)])
def test_a_small_correction_is_braked_and_not_turned_into_a_spin(want):
    assert parked_at_a_wall().run(0.3, want).duties == (0, 0)


def test_an_arc_passes_only_if_it_is_tight_enough_for_the_gap():
    assert Rig(0.3).run(0.5).run(0.02, (50, 10)).duties == (50, 10)
    assert Rig(0.2).run(0.5).run(0.02, (50, 10)).duties == (0, 0)


@pytest.mark.parametrize(("want", "given"), [((45, -40), (40, -40)), ((-30, 50), (-30, 30))])
def test_with_no_room_a_turn_that_leans_forward_loses_only_the_lean(want, given):
    assert Rig(0.08).run(0.5).run(0.02, want).duties == given


@pytest.mark.parametrize(("want", "passes"), [((60, 0), True), ((0, 60), False)])
def test_an_arc_toward_a_thing_at_one_side_needs_more_room_than_one_away(want, passes):
    rig = Rig(9, others=[40])
    rig.hears(lambda _: rig.honest(280), 1).run(0.5)
    assert (rig.run(0.02, want).duties == want) == passes


def test_no_arc_clears_a_thing_that_is_coming_at_us():
    rig = Rig(1.0)
    rig.obstacle_mps = -1.0
    assert rig.run(0.4).run(0.02, (60, 0)).duties == (0, 0)


@both_kinds
def test_a_turn_does_not_replace_the_brake_while_the_robot_still_rolls(kind):
    rig = Rig(**kind).run(0.1, (60, 60))
    rig.until("neuron")
    rig.want = (40, -40)
    rig.until("clear")
    assert rig.speed_mps < 0.13


@pytest.mark.parametrize("sign", [1, -1])
def test_full_speed_one_way_is_braked_before_full_speed_the_other(sign):
    rig = Rig(19).run(2, (100 * sign, 100 * sign))
    assert rig.run(0.1, (-100 * sign, -100 * sign)).duties == (0, 0)
    assert rig.until("clear") < 0.5
    assert abs(rig.speed_mps) < 0.35


def test_a_speed_loop_that_dithers_about_zero_is_left_alone():
    rig = Rig(9).run(0.5)
    for duty in (35, -35, 100, -100) * 5:
        assert rig.run(0.02, (duty, duty)).duties == (duty, duty)


# Close up.


def sluggish(rig, top_mps, dead_band):
    for wheel in rig.wheels:
        wheel.top_speed_mps, wheel.start_duty = top_mps, dead_band
    return rig


@both_kinds
@pytest.mark.parametrize(("top_mps", "dead_band"), [(0.45, 0.33), (0.9, 0.1)])
@pytest.mark.parametrize("percent", [45, 100])
def test_a_close_up_ends_at_its_gap_whatever_the_motors(kind, top_mps, dead_band, percent):
    rig = sluggish(Rig(0.8, creep_duty=0.4, **kind), top_mps, dead_band).close_up(60)
    assert rig.run(20, (percent, percent)).gap_m == pytest.approx(0.06, abs=0.015)
    assert (rig.reason, rig.stops) == ("stopping distance", 1)


def test_a_close_up_to_zero_touches_gently_and_pushes_at_the_creep_duty():
    rig = Rig(0.8).close_up(0).run(0.1, (100, 100))
    while rig.gap_m > 0:
        rig.step()
    assert rig.speed_mps < 0.15
    assert rig.hears(lambda _: (codes.NEAR, 0)).run(20).duties == (20, 20)


def test_the_usual_rule_is_back_after_a_close_up():
    rig = Rig(0.5).close_up(60).run(2, (50, 50))
    assert rig.duties != (0, 0)
    assert rig.close_up(state.NOTHING).step() == "neuron"


# Switches and servos.


@pytest.mark.parametrize(("level", "sign"), [(codes.BLOCKED_AHEAD, 1), (codes.BLOCKED_BEHIND, -1)])
def test_a_switch_refuses_only_its_own_way_and_only_while_it_is_set(level, sign):
    rig = Rig().run(0.5)
    rig.levels = level
    assert rig.run(0.1, (50 * sign, 50 * sign)).reason == "too close"
    assert rig.run(0.02, (-20 * sign, -20 * sign)).reason == "clear"
    rig.levels = 0
    assert rig.run(0.02, (50 * sign, 50 * sign)).reason == "clear"


def test_forward_is_refused_while_a_servo_has_turned_the_only_sensor_away():
    rig = Rig(2.0, sensor_on_servo=True).run(0.5)
    rig.state[state.AIM_DEG] = 90
    rig.hears(lambda _: (codes.VALID, 150)).run(1, (50, 50))
    assert (rig.reason, rig.distance_mm) == ("waiting for sensor", 150)
    assert rig.run(0.02, (-20, -20)).reason == "clear"
    rig.state[state.AIM_DEG] = 0
    assert rig.hears(rig.honest).run(0.02, (50, 50)).reason == "waiting for sensor"
    rig.until("clear", 0.2)


def test_with_another_sensor_ahead_a_servo_may_look_round_while_driving():
    rig = Rig(9, others=[1], sensor_on_servo=True).run(0.5, (50, 50))
    rig.state[state.AIM_DEG] = 90
    assert rig.run(1).stops == 0


def test_of_two_threats_the_nearer_decides_whether_an_arc_clears():
    for other_mm, duties in (310, (60, 0)), (120, (0, 0)):
        rig = Rig(0.3, others=[1]).hears(lambda _, mm=other_mm: (codes.VALID, mm), 1)
        assert rig.run(0.5).run(0.02, (60, 0)).duties == duties


def test_a_close_up_that_gets_nowhere_does_not_wind_up_to_full_power():
    rig = sluggish(Rig(0.1), 1.0, 0.95).close_up(60).run(40, (100, 100))
    assert 60 < rig.duties[0] < 75


def test_a_sensor_that_is_silent_for_minutes_stays_a_fault():
    rig = Rig().run(0.5).hears(lambda _: (codes.NO_READING, 0)).run(61)
    assert rig.step(codes.RESUME) == "sensor fault"


def test_a_stop_by_the_usual_rule_does_not_last_into_a_close_up():
    assert Rig(0.3).run(1, (50, 50)).close_up(60).step() == "speed limit"
