"""The simulated room: what a beam finds there, how sensors err, and how a body moves."""

import math
from itertools import groupby, pairwise

import pytest

from stopline_host.sim.world.beam import Beam, beam_of
from stopline_host.sim.world.body import RADIUS_M, Body
from stopline_host.sim.world.noise import SENSORS, OtherSonar, RangeNoise, Rng
from stopline_host.sim.world.physics import Wheel
from stopline_host.sim.world.room import Room, Thing


def pings(room, heading_deg=0.0, at=(0.0, 0.0), beam=None, count=400):
    """From a sonar 10 degrees wide each side, which hears walls within 25 degrees of square."""
    beam = beam or Beam(10, 25, Rng(1))
    return [beam.find(room, *at, math.radians(heading_deg)) for _ in range(count)]


def heard(found):
    return sum(each is not None for each in found) / len(found)


def with_things(*things, wall_m=None):
    room = Room()
    room.things += things
    if wall_m:
        room.add_wall(wall_m, -9, wall_m, 9)
    return room


@pytest.mark.parametrize(("slant_deg", "off_square_deg"), [(0, 0), (9, 0), (32, 22), (-32, 22)])
def test_a_wall_is_heard_at_its_nearest_point_in_the_cone(slant_deg, off_square_deg):
    expected_m = 1 / math.cos(math.radians(off_square_deg))
    assert pings(with_things(wall_m=1), slant_deg) == pytest.approx([expected_m] * 400)


def test_a_walls_echo_fades_where_no_part_of_the_cone_is_square_enough():
    room = with_things(wall_m=1)
    assert heard(pings(room, 35)) == pytest.approx(0.5, abs=0.1)
    assert heard(pings(room, 38)) == 0
    assert heard(pings(room, 60, beam=beam_of("vl53l1x", Rng(1)))) == 1


def test_a_ping_that_glances_off_one_wall_comes_back_too_long_from_the_next():
    # The cone's edge meets the near wall 70 degrees off square, and goes on to the end wall.
    (found,) = pings(Room(6, 3), 18, at=(1, 2.8), count=1, beam=Beam(2, 25, Rng(1)))
    assert found == pytest.approx(5 / math.cos(math.radians(20)), abs=0.005)


def test_a_corner_answers_from_inside_although_its_walls_do_not():
    assert pings(Room(3, 3), 45, at=(2, 2)) == pytest.approx([math.sqrt(2)] * 400)
    assert heard(pings(Room(3, 3), 45, at=(2.5, 1.5))) == 0


def test_a_boxs_edge_answers_some_pings_and_its_sides_hide_what_is_behind():
    room = with_things(wall_m=3)
    room.add_box(1.5, 0, 0.5, math.radians(45))
    found = pings(room)
    assert heard(found) == pytest.approx(1 - 0.7**2, abs=0.08)  # two sides end there
    assert {round(each, 3) for each in found if each} == {round(1.5 - 0.5 / math.sqrt(2), 3)}


def test_a_soft_thing_answers_more_up_close_and_other_pings_hear_the_wall_behind():
    room = with_things(Thing(2.1, 0, 0.1, answers=0.4), wall_m=3)
    far, near = pings(room), pings(room, at=(1.8, 0))
    assert set(far) == {2.0, 3.0}
    assert far.count(2.0) / 400 == pytest.approx(0.4, abs=0.07)
    assert sum(each < 1 for each in near) / 400 == pytest.approx(0.64, abs=0.07)


@pytest.mark.parametrize(("outside_m", "share"), [(0.049, 1), (0.051, 0)])
def test_a_thing_is_heard_while_any_of_it_is_in_the_cone(outside_m, share):
    aside_m = math.tan(math.radians(10)) + outside_m / math.cos(math.radians(10))
    assert heard(pings(with_things(Thing(1, -aside_m, 0.05)))) == share


def test_a_beam_has_met_a_wall_that_never_answered_but_not_a_silent_thing():
    room, beam = (
        with_things(shoe := Thing(0.3, 0.3, 0.1, name="shoe"), wall_m=1),
        Beam(9, 25, Rng(1)),
    )
    shoe.silent = True
    assert heard(pings(room, 45, beam=beam)) == 0
    assert beam.met == {"wall"}


@pytest.mark.parametrize(("true_m", "share"), [(0.8, 0.05), (2.2, 0.17), (3.5, 0.46)])
def test_the_sonars_ghosts_come_as_often_as_recorded(true_m, share):
    noise = RangeNoise(SENSORS["hc-sr04"], Rng(1))
    short = [(noise.measure(true_m) or 9) < true_m * 0.951 for _ in range(20000)]
    bursts = [len(list(run)) for is_short, run in groupby(short) if is_short]
    assert sum(short) / len(short) == pytest.approx(share, rel=0.1)
    assert bursts.count(1) / len(bursts) == pytest.approx(392 / 501, abs=0.04)


def test_a_quiet_lidar_repeats_itself():
    noise = RangeNoise(SENSORS["tf-luna"].quiet(0.01), Rng(1))
    assert {noise.measure(1.0) for _ in range(200)} == {1.0}


def test_another_sonars_ping_drifts_through_the_range_by_the_difference_in_period():
    other = OtherSonar(0.07, 1.0, Rng(3))
    found = [other.echo_m(0.065 * ping) for ping in range(400)]
    steps = sorted(after - before for before, after in pairwise(found))
    assert steps[200] == pytest.approx(0.005 * 343 / 2, abs=0.05)


def test_a_shorted_motor_stops_in_speed_times_lag_and_a_coasting_one_much_later():
    def roll(brake):
        wheel = Wheel(1.0, 0.0, 0.2, 0.2, 50.0, 0.001)
        wheel.speed_mps = 1.0
        return sum(wheel.advance(0.0, brake, 0.005) for _ in range(600))

    assert roll(1.0) == pytest.approx(0.2, abs=0.003)
    assert roll(0.0) > 2.9


@pytest.mark.parametrize("wheelspin", [0, 1])
def test_against_a_wall_the_wheels_stall_or_spin(wheelspin):
    room, body = with_things(wall_m=0.3), Body(set())
    body.fit("", {"wheelspin": wheelspin})
    body.efforts = [(1.0, 0.0), (1.0, 0.0)]
    assert sum(bool(body.advance(room, 0.005)) for _ in range(600)) == 1
    assert body.x_m == pytest.approx(0.3 - RADIUS_M, abs=0.004)
    assert body.wheel_m[0] == pytest.approx(2.0 if wheelspin else body.x_m, abs=0.05)
