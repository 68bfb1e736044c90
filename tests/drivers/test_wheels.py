"""Bridges, encoders and the bumper."""

from itertools import permutations

import pytest

from stopline import codes
from support.simulated import BRAKED, DRIVE, in_process
from support.workshop import robot

TWO, THREE = {"left": [6, 7], "right": [8, 9]}, {"left": [6, 7, 16], "right": [8, 9, 17]}
REAR = {"left_rear": [16, 17], "right_rear": [18, 19]}
BRIDGES = {
    "DRV8833": {"bridge": "two-input", **TWO},
    "brakes low": {"bridge": "two-input", "brake_level": 0, "left_reversed": True, **TWO},
    "DRV8835": {"bridge": "phase-enable", "right_reversed": True, **TWO},
    "L298N": {"bridge": "three-pin", **THREE},
    "TB6612": {"bridge": "three-pin", "standby": 18, **THREE},
    "four motors": {"bridge": "two-input", "right_rear_reversed": True, **TWO, **REAR},
}
each_bridge = pytest.mark.parametrize("bridge", BRIDGES.values(), ids=BRIDGES)
COUNT_M = 0.001


def parts(folder, **tables):
    board = in_process(folder, robot(**tables), body={"metres_per_count": COUNT_M})
    board.world.lift()
    return board, board.load("stopline.drivers"), board.world.built["wiring"]


@each_bridge
def test_any_duty_follows_any_other_and_the_rest_of_the_time_is_brake(tmp_path, bridge):
    board, drivers, wiring = parts(tmp_path, motors=bridge)
    motors = drivers.open_motors(wiring)
    for duties in permutations((-100, -30, 0, 1, 100), 2):
        for left, right in (duties, duties[::-1]):
            motors.drive(left, right)
            board.sleep(0.001)
            assert board.world.body.efforts == [
                pytest.approx((percent / 100, 1 - abs(percent) / 100), abs=1e-3)
                for percent in (left, right)
            ]


@each_bridge
@pytest.mark.parametrize("by_drive", [False, True])
def test_a_brake_does_not_wait_for_the_pwm_period(tmp_path, bridge, by_drive):
    board, drivers, wiring = parts(tmp_path, motors=bridge | {"pwm_hz": 50})
    motors = drivers.open_motors(wiring)
    for _ in range(2):  # the same duty must take again after a brake
        motors.drive(80, -80)
        board.sleep(0.045)
        assert board.world.state()["motors"] == ["drive", "drive"]
        motors.drive(0, 0) if by_drive else motors.brake()
        assert board.world.body.efforts == [(0, 1), (0, 1)]


@each_bridge
def test_a_wheel_that_stops_from_reverse_is_never_driven_forward(tmp_path, bridge):
    board, drivers, wiring = parts(tmp_path, motors=bridge)
    motors, wires, efforts = drivers.open_motors(wiring), board.world.wires, []
    motors.drive(-100, -100)
    output = wires.output
    wires.output = lambda *pin: (output(*pin), efforts.append(board.world.body.efforts[0][0]))
    motors.drive(0, -100)
    assert max(efforts) == efforts[-1] == 0


@each_bridge
def test_opening_the_motors_turns_no_wheel(tmp_path, bridge):
    board, drivers, wiring = parts(tmp_path, motors=bridge)
    drivers.open_motors(wiring)
    board.sleep(0.1)
    assert board.world.state()["motors"] == BRAKED
    assert board.world.state()["wheel_m"] == pytest.approx([0, 0], abs=1e-6)


def test_a_brake_takes_back_a_pin_that_other_code_took(tmp_path):
    board, drivers, wiring = parts(tmp_path)
    motors, machine = drivers.open_motors(wiring), board.load("machine")
    machine.PWM(machine.Pin(7), freq=1000, duty_u16=1000)
    board.sleep(0.002)
    assert board.world.state()["motors"] != BRAKED
    motors.brake()
    assert board.world.state()["motors"] == BRAKED


@pytest.mark.parametrize("level", [0, 1])
def test_the_brake_output_is_active_only_while_both_motors_brake(tmp_path, level):
    board, drivers, wiring = parts(tmp_path, brake_output={"pin": 15, "active_level": level})
    motors, active = drivers.open_motors(wiring), []
    for duties in (0, 0), (0, 20), (0, 0), (-20, 20), None:
        motors.drive(*duties) if duties else motors.brake()
        active.append(board.world.state()["brake_output"])
    assert active == [True, False, True, False, True]


def encoders(folder, kind, **pins):
    table = {"kind": kind, "counts_per_turn": 100, "wheel_diameter_mm": 60, **pins}
    board, drivers, wiring = parts(folder, encoders=table)
    opened = drivers.open_encoders(wiring["encoders"])

    def turn(left_counts, right_counts):
        board.world.turn_wheels(left_counts * COUNT_M, right_counts * COUNT_M)
        board.sleep(0.2)
        return [encoder.delta() for encoder in opened]

    return board, turn


def test_quadrature_counts_all_four_edges_with_their_sign_on_any_pins(tmp_path):
    _, turn = encoders(tmp_path, "quadrature", left=[10, 11], right=[20, 12], right_reversed=True)
    for counts in [40, 100], [-100, 0], [0, 0], [8, -400]:
        assert turn(*counts) == counts


def test_an_edge_that_chatters_adds_nothing(tmp_path):
    board, turn = encoders(tmp_path, "quadrature", left=[10, 11], right=[12, 13])
    for _ in range(5):
        for counts in (1, -1):
            board.world.turn_wheels(counts * COUNT_M, -counts * COUNT_M)
            board.sleep(0.01)
    assert turn(0, 0) == [0, 0]


def test_counts_are_limited_to_what_a_step_takes(tmp_path):
    _, turn = encoders(tmp_path, "quadrature", left=[10, 11], right=[12, 13])
    assert turn(4200, -4200) == [4095, -4095]


def test_one_channel_counts_slots_without_a_sign(tmp_path):
    _, turn = encoders(tmp_path, "single", left=[10], right=[12], left_reversed=True)
    assert [turn(7, -3), turn(0, 0)] == [[7, 3], [0, 0]]


@pytest.mark.parametrize("level", [0, 1])
def test_the_bumper_interrupts_on_the_press_only(tmp_path, level):
    board, drivers, wiring = parts(tmp_path, bumper={"pin": 14, "pressed_level": level})
    bumper, presses = drivers.open_switches(wiring["switches"]), []
    bumper.start(presses.append)
    board.world.press_bumper(0.1)
    board.sleep(0.001)
    assert (bumper.pressed(), presses) == ({"bumper": True}, [codes.BUMPER])
    board.sleep(0.2)
    assert (bumper.pressed(), presses) == ({"bumper": False}, [codes.BUMPER])


@pytest.mark.parametrize("kit", ["xrp", "xrp-beta"])
def test_an_xrp_drives_up_to_a_wall_and_stops(tmp_path, kit):
    # The production board's clock is 150 MHz, and its motors are on GPIOs above 31.
    board = in_process(tmp_path, kit)
    board.world.face_wall(0.7)
    assert board.run(DRIVE) is None, board.output
    assert 0.2 < board.world.state()["gap_m"] < 0.5
