"""Things that fall silent: which are remembered, and what ends a memory."""

import random
from itertools import cycle

import pytest

from stopline import codes
from stopline.core import state
from support.rig import ENCODERS, SILENCE, Rig, no_echo

both_kinds = pytest.mark.parametrize("kind", [{}, ENCODERS], ids=["no encoders", "encoders"])


def falls_silent_at(gap_m, **changes):
    rig = Rig(2.4, **changes).run(0.1, (50, 50))
    while rig.gap_m > gap_m:
        rig.step()
    return rig.hears(no_echo)


def held_by_a_memory(**changes):
    rig = falls_silent_at(0.7, **changes).run(3)
    assert rig.reason == "echo lost"
    return rig


@both_kinds
@pytest.mark.parametrize("shadow", [False, True])
@pytest.mark.parametrize("gap_m", [0.6, 1.2])
def test_a_thing_that_falls_silent_as_we_approach_is_never_driven_through(kind, shadow, gap_m):
    rig = falls_silent_at(gap_m, shadow=shadow, **kind).run(70)
    assert (rig.reason, rig.stops, rig.distance_mm) == ("echo lost", 1, None)
    assert rig.gap_m > 0.15


def test_a_farther_echo_erases_nothing():
    rig = falls_silent_at(1.0)
    assert rig.hears(lambda gap_mm: rig.honest(gap_mm + 600)).run(10).reason == "echo lost"
    assert rig.gap_m > 0.3


def test_a_thing_lost_far_enough_off_to_have_slid_out_of_the_beam_is_passed():
    assert falls_silent_at(1.35).run(8).stops == 0


def test_a_thing_that_came_and_went_within_two_seconds_was_crossing():
    rig = Rig(9).run(1, (50, 50))
    rig.gap_m = 1.5
    assert rig.run(1).hears(no_echo).run(8).stops == 0


def test_a_thing_heard_during_a_turn_is_remembered_however_far_off():
    rig = Rig(2.0, **ENCODERS).run(0.6, (50, 45)).hears(no_echo)
    assert rig.run(8, (50, 50)).reason == "echo lost"


def test_a_memory_is_a_surface_so_a_gentle_turn_meets_it_later():
    straight = falls_silent_at(1.0, **ENCODERS).run(8)
    curved = falls_silent_at(1.0, **ENCODERS).run(0.5, (60, 40)).run(8, (50, 50))
    assert curved.reason == "echo lost"
    assert curved.gap_m < straight.gap_m - 0.08  # this gap shrinks with every metre driven


def test_turning_toward_what_a_side_sensor_heard_brings_it_into_our_path():
    rig = Rig(9, others=[90], **ENCODERS)
    rig.hears(lambda _: rig.honest(400), 1).run(0.5, (20, 26)).hears(no_echo, 1)
    assert rig.run(0.15, (-20, 20)).run(0.3, (0, 0)).run(5, (40, 40)).reason == "echo lost"


@both_kinds
@pytest.mark.parametrize("spin", [(40, -40), (-40, 40)])
def test_a_turn_away_ends_a_memory(kind, spin):
    assert held_by_a_memory(**kind).run(1.5, spin).run(5, (50, 50)).reason == "clear"


def test_a_small_turn_does_not():
    rig = held_by_a_memory(**ENCODERS).run(0.1, (40, -40)).run(5, (50, 50))
    assert rig.reason == "echo lost"


@both_kinds
def test_backing_off_to_where_it_used_to_answer_ends_a_memory(kind):
    assert held_by_a_memory(**kind).run(2.5, (-50, -50)).run(5, (50, 50)).reason == "clear"


def test_a_short_reverse_does_not():
    assert held_by_a_memory().run(0.5, (-50, -50)).run(5, (50, 50)).reason == "echo lost"


def test_a_resume_ends_a_memory_and_the_robot_sets_off_slowly():
    rig = held_by_a_memory()
    rig.step(codes.RESUME)
    assert rig.until("speed limit") < 0.6
    rig.until("clear", 1)


def test_the_stop_button_and_a_resume_end_a_memory():
    rig = held_by_a_memory()
    rig.step(codes.STOP)
    rig.step(codes.RESUME)
    rig.until("clear", 2)


def test_a_resume_after_a_fault_answers_only_the_fault():
    rig = held_by_a_memory()
    rig.step(codes.LINK_LOST)
    rig.step(codes.RESUME)
    assert rig.run(5).reason == "echo lost"


def test_a_resume_does_not_release_a_stop_for_a_thing_in_sight():
    rig = Rig().run(8, (50, 50))
    rig.step(codes.RESUME)
    assert (rig.run(3).reason, rig.stops) == ("neuron", 1)


def test_a_close_up_ends_a_memory():
    held_by_a_memory().close_up(60).until("clear", 2)


def test_in_a_close_up_a_thing_that_falls_silent_is_neared_slowly_and_not_touched():
    rig = Rig(1.2, **ENCODERS).close_up(60).run(1.5, (50, 50)).hears(no_echo).run(10)
    assert rig.reason == "echo lost"
    assert 0.06 < rig.gap_m < 0.2


def test_an_echo_that_comes_back_and_then_ends_while_we_stand_still_has_left():
    rig = held_by_a_memory()
    assert rig.hears(rig.honest).run(1).reason == "neuron"
    rig.hears(no_echo).until("clear", 8)


def test_a_pause_does_not_end_a_memory():
    rig = held_by_a_memory()
    rig.levels = codes.PAUSED
    rig.run(3).levels = 0
    assert rig.run(3).reason == "echo lost"


def coming_into_the_blind_zone():
    rig = Rig(0.6, sensor_blind_m=0.2).run(0.2)
    rig.obstacle_mps = -0.5
    rig.run(0.8).obstacle_mps = 0.0
    return rig


@pytest.mark.parametrize("lie", [no_echo, lambda _: (codes.VALID, 3000)])
def test_a_thing_followed_into_the_blind_zone_is_still_there(lie):
    rig = coming_into_the_blind_zone().hears(lie)
    assert set(rig.run(10, (50, 50)).reasons[-500:]) == {"too close"}


def test_a_thing_followed_out_of_the_blind_zone_has_left():
    rig = coming_into_the_blind_zone().run(0.1)
    rig.obstacle_mps = 0.2
    assert rig.run(6, (10, 10)).duties == (10, 10)


def test_a_visitor_that_sniffs_the_sensor_and_goes_leaves_the_robot_free():
    rig = coming_into_the_blind_zone().hears(lambda _: (codes.NEAR, 0)).run(1)
    rig.hears(no_echo).run(0.1, (50, 50)).until("clear", 3)


def test_a_few_ghosts_that_point_into_the_blind_zone_do_not_trap_the_robot():
    rig = Rig(0.8).run(1)
    rig.read(160, 125, 90, 55)
    assert rig.run(3).run(0.1, (20, 20)).reason == "clear"


def test_nonsense_from_the_blind_zone_holds_the_robot_until_it_ends():
    rig, rng = coming_into_the_blind_zone(), random.Random(1)
    rig.hears(lambda _: (codes.VALID, rng.randint(400, 2000))).run(5, (50, 50))
    assert "clear" not in rig.reasons[-250:]
    rig.hears(no_echo).until("clear", 4)


def test_a_ghost_now_and_then_at_its_place_does_not_end_a_memory():
    rig = held_by_a_memory(**ENCODERS)
    for _ in range(20):
        rig.read(round(rig.gap_m * 1000))
        rig.run(1)
    assert rig.run(10).reason == "echo lost"


def test_ghosts_a_little_beyond_a_memory_do_not_move_it():
    rig = held_by_a_memory()
    for _ in range(10):
        rig.read(round(rig.gap_m * 1000) + 80)
        rig.run(1)
    assert rig.stops == 1


def test_looking_round_with_a_servo_does_not_end_a_memory():
    rig = held_by_a_memory(sensor_on_servo=True)
    rig.state[state.AIM_DEG] = 60
    rig.hears(lambda _: (codes.VALID, 2000)).run(3).state[state.AIM_DEG] = 0
    assert rig.hears(no_echo).run(3).reason == "echo lost"


@pytest.mark.parametrize(("drawing_away_mps", "stops"), [(0.0, 1), (0.3, 0)])
def test_a_slow_walker_that_draws_away_at_the_edge_of_the_beam_was_crossing(
    drawing_away_mps, stops
):
    rig = Rig(9, **ENCODERS).run(1, (30, 30))
    rig.gap_m = 2.0
    rig.run(3).obstacle_mps = drawing_away_mps
    assert rig.run(0.2).hears(no_echo).run(8).stops == stops


def test_a_thing_that_answers_only_now_and_then_is_not_taken_to_be_crossing():
    rig, answers = Rig(9, **ENCODERS).run(1, (50, 50)), cycle([1, 0])
    rig.gap_m = 1.8
    rig.hears(lambda gap_mm: rig.honest(gap_mm) if next(answers) else SILENCE).run(1.5)
    assert rig.hears(no_echo).run(5).reason == "echo lost"


@both_kinds
@pytest.mark.parametrize("after_s", [0.02, 0.2])
def test_a_wall_that_falls_silent_just_as_we_set_off_toward_it_is_remembered(kind, after_s):
    rig = Rig(1.1, **kind).run(0.5).run(after_s, (60, 60)).hears(no_echo)
    assert rig.run(5).reason == "echo lost"


def test_ghosts_that_hide_a_things_last_echoes_do_not_save_it_from_being_remembered():
    rig = falls_silent_at(1.3, **ENCODERS).hears(lambda gap_mm: rig.honest(gap_mm))
    rig.read(None, 300, 800, 550)
    assert rig.hears(no_echo).run(5).reason == "echo lost"
