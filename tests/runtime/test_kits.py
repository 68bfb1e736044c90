"""The ready-made cars."""

import pytest

from stopline_host.config import kit_table, parse_robot
from stopline_host.errors import StoplineError
from support.mishaps import program
from support.simulated import BRAKED, in_process

CARS = ["picogo", "kitronik-arp", "yahboom-pico", "sunfounder-4wd", "freenove-4wd"]


@pytest.mark.parametrize("kit", CARS)
def test_a_car_stops_for_a_wall_even_if_its_brake_only_coasts(tmp_path, kit):
    board = in_process(tmp_path, kit, body={"brake_lag_s": 50})
    board.world.face_wall(1.3)
    assert board.run(program("time.sleep(4)\nlatched = robot.latched", effort=1)) is None
    state = board.world.state()
    assert (state["motors"], board.scope["latched"]) == (BRAKED, False)
    assert 0.15 < state["min_gap_m"] < 0.9


def test_the_kitroniks_button_stops_it(tmp_path):
    board = in_process(tmp_path, "kitronik-arp")
    board.world.when_moving(0.3, "press_button")
    assert board.run(program("time.sleep(0.6)\nreason = robot.reason")) is None
    assert board.scope["reason"] == "stop button"


def test_a_button_on_a_pull_down_is_refused_on_a_pico_2():
    with pytest.raises(StoplineError, match="pull-down can leave a button pressed"):
        parse_robot(kit_table("kitronik-arp") | {"board": "pico2"})
