"""Echoes: which are believed, and which are ghosts."""

from itertools import cycle

import pytest

from stopline import codes
from stopline.core import state
from support.rig import ENCODERS, SILENCE, Rig

both_kinds = pytest.mark.parametrize("kind", [{}, ENCODERS], ids=["no encoders", "encoders"])


def cruising(gap_m=3.9, **changes):
    return Rig(gap_m, **changes).run(1, (50, 50))


def after_a_ghost():
    rig = cruising()
    rig.read(2500)
    return rig


def test_one_echo_slows_the_robot_if_the_sensor_has_given_no_recent_ghost():
    rig = cruising()
    assert (rig.read(450), rig.duties) == (["speed limit"], (20, 20))


def test_a_lone_ghost_makes_no_stop_and_is_soon_forgotten():
    rig = cruising()
    rig.read(100)
    assert rig.until("clear") < 0.6
    assert rig.stops == 0


def test_after_a_ghost_two_echoes_slow_the_robot_and_three_stop_it():
    assert after_a_ghost().read(450, 420, 390) == ["clear", "speed limit", "neuron"]


def test_a_ghost_is_no_longer_recent_after_two_seconds():
    assert after_a_ghost().run(1.8).read(450) == ["clear"]
    assert after_a_ghost().run(2.1).read(450) == ["speed limit"]


def test_two_echoes_stop_the_robot_only_when_no_time_is_left_for_a_third():
    assert cruising().read(450, 420) == ["speed limit"] * 2
    assert cruising().read(170, 140) == ["speed limit", "stopping distance"]


def test_doubt_about_a_far_thing_does_not_slow_the_robot():
    assert cruising().read(900, 870) == ["clear"] * 2


def test_doubt_slows_even_a_request_below_the_creep_duty():
    rig = Rig(3.9, creep_duty=0.6).run(1, (40, 40))
    rig.read(400)
    assert rig.duties == (30, 30)


def test_a_quick_sensor_needs_a_tenth_of_a_second_of_echoes():
    rig = cruising(sensor_period_s=0.02)
    assert rig.read(520, 510, 500, 490, 480)[-2:] == ["speed limit", "neuron"]


def test_ghosts_that_disagree_are_not_believed():
    rig = cruising()
    rig.read(400, 900, 1500, 600, 1200, 300)
    assert rig.stops == 0
    assert rig.distance_mm > 2000


def test_readings_that_never_agree_stop_the_robot_until_they_do():
    rig = Rig(2.4).run(0.5, (30, 30))
    assert rig.read(*[600, 1400, 900, 2000, 1100, 1700] * 3)[-1] == "waiting for sensor"

    rig.until("clear", 0.8)


def test_disagreement_beyond_the_reach_is_no_reason_to_stop():
    rig = Rig(9).run(0.5, (30, 30))
    assert set(rig.read(*[2600, 3900, 3200, 4500, 5200] * 6)) == {"clear"}


@both_kinds
@pytest.mark.parametrize("behind_mm", [None, 500])
def test_a_cushion_that_answers_one_ping_in_four_is_stopped_for_and_held(kind, behind_mm):
    rig, answers = Rig(1.5, **kind), cycle([0, 0, 0, 1])

    def cushion(gap_mm):
        if next(answers):
            return rig.honest(gap_mm)
        return rig.honest(gap_mm + behind_mm) if behind_mm else SILENCE

    rig.hears(cushion).run(20, (60, 60))
    assert (rig.stops, rig.duties) == (1, (0, 0))
    assert rig.distance_mm == pytest.approx(rig.gap_m * 1000, abs=10)
    assert rig.gap_m > 0.35


@both_kinds
def test_a_rugs_echo_at_a_steady_range_stops_nothing(kind):
    rig, answers = Rig(9, **kind), cycle([1, 0, 1, 1, 0])
    rig.hears(lambda _: rig.honest(700) if next(answers) else SILENCE).run(4, (50, 50))
    assert rig.hears(rig.honest).run(4).stops == 0


def test_the_nearest_of_several_things_gives_the_distance():
    rig = Rig(9)
    rig.read(*[2000] * 6, *[800] * 6, *[1200] * 4)
    assert rig.distance_mm == 800


def test_a_new_thing_finds_a_place_when_four_are_known():
    rig = Rig(9).run(0.2, (30, 25))
    for range_mm in (2400, 2000, 1600, 1200):
        rig.read(range_mm, range_mm - 15, range_mm - 30)
    assert rig.read(400, 385, 370)[-1] == "neuron"


def test_a_noisy_sensor_is_averaged_for_longer():
    def error_mm(noise_m):
        rig = Rig(2.0, sensor_noise_m=noise_m).run(5)
        rig.read(2030)
        return rig.distance_mm - 2000

    assert error_mm(0.2) < error_mm(0.005) / 3


def test_a_hand_over_the_sensor_stops_the_robot_until_it_is_taken_away():
    rig = cruising().hears(lambda _: (codes.NEAR, 0))
    assert rig.run(0.14).duties == (0, 0)
    assert rig.run(2).reason == "too close"
    rig.hears(rig.honest).until("clear", 3)


def test_a_thing_that_comes_near_is_followed_more_nimbly_as_the_noise_falls():
    rig = Rig(3.5, sensor_noise_m=0.02, sensor_period_s=0.02).run(2)
    rig.obstacle_mps = -0.5
    rig.run(6).obstacle_mps = 0.0
    assert rig.run(0.4)["FED_CLOSING_MM_S"] == pytest.approx(0, abs=80)


def test_no_thing_is_believed_to_move_faster_than_15_metres_a_second():
    rig = Rig(sensor_reach_m=30, top_speed_mps=15)
    rig.read(*[5000 - 930 * n for n in range(4)])
    assert rig["FED_CLOSING_MM_S"] == 15000


def test_doubt_does_not_slow_a_run_that_measures_the_robot():
    rig = cruising()
    rig.state[state.SHADOW] = state.MEASURING
    assert rig.read(450) == ["clear"]


def test_a_ghost_pair_that_we_only_reckon_to_be_near_makes_no_stop():
    rig = cruising()
    rig.read(520, 440)
    assert rig.run(1).stops == 0


def test_ghosts_just_in_front_of_a_thing_never_become_a_second_thing():
    rig = Rig(1.0).run(1)
    rig.read(*[915, None] * 5)
    assert rig.distance_mm == pytest.approx(1000, abs=3)
