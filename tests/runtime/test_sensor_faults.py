import pytest

from support.mishaps import (
    DEATHS,
    HOLDS,
    RANGE_WIRES,
    dead_sensor_limit_s,
    drive,
    drives_begun,
    fault,
    kit,
    moments,
    program,
)
from support.simulated import in_process

SENSORS = list(RANGE_WIRES)
both_bases = pytest.mark.parametrize("encoders", [True, False], ids=["encoders", "none"])


@pytest.mark.parametrize(("sensor", "death"), DEATHS)
def test_a_dead_sensor_brakes_within_three_periods_or_50_ms(sensor, death):
    for at_s in moments(10):
        outcome = drive(fault(death), at_s, kit(sensor), program("time.sleep(1.6)"))
        assert outcome.brake_delay_s <= dead_sensor_limit_s(sensor, death), at_s
        assert outcome.last_reason == "sensor fault"
        assert outcome.ends_safely


@pytest.mark.parametrize(("sensor", "death"), DEATHS)
def test_a_sensor_that_is_dead_at_boot_never_lets_the_robot_move(tmp_path, sensor, death):
    board = in_process(tmp_path, kit(sensor))
    board.world.fault(death)
    assert board.run(program("time.sleep(1)\nprint(robot.reason)")) is None
    assert "sensor fault" in board.output
    assert not drives_begun(board.world)


@pytest.mark.parametrize(("sensor", "death"), DEATHS)
def test_a_recovered_sensor_works_again_but_only_after_resume(sensor, death):
    source = program(
        "time.sleep(3)\nprint(robot.reason)\nrobot.resume()\ntime.sleep(3)\nprint(robot.reason)"
    )
    for at_s in moments(2, 0.6):
        outcome = drive(fault(death, for_s=0.6), at_s, kit(sensor), source)
        before, after = outcome.printed.splitlines()[:2]
        assert before == "sensor fault"
        assert after in HOLDS
        restart_s = next(t for t, drives in outcome.changes if drives and t > 0.3)
        assert restart_s > 2.9 - at_s
        assert outcome.ends_safely


@both_bases
@pytest.mark.parametrize("sensor", SENSORS)
def test_a_frozen_sensor_that_still_answers_slows_and_then_brakes(sensor, encoders):
    def freeze_on_a_distance(world):  # to freeze on no echo is to lose the echo
        if world.history()["readings"][-1][3] is None:
            world.after(0.005, freeze_on_a_distance, world)
        else:
            world.fault("sensor frozen")

    for at_s in moments(3):
        outcome = drive(freeze_on_a_distance, at_s, kit(sensor, encoders))
        assert "speed limit" in outcome.reasons
        assert outcome.brake_delay_s < 1.5
        assert outcome.ends_safely
        assert not outcome.set_off_again


@pytest.mark.parametrize("noise", ["garbage", "half frames"])
@pytest.mark.parametrize("sensor", ["tf-luna", "tfmini-s"])
def test_a_burst_of_bad_bytes_does_not_stop_the_robot(sensor, noise):
    for at_s in moments(5):
        outcome = drive(fault(noise, for_s=0.012), at_s, kit(sensor))
        assert outcome.last_reason in HOLDS
        assert outcome.ends_safely


@both_bases
@pytest.mark.parametrize("sensor", SENSORS)
def test_a_wall_whose_echo_is_lost_is_still_braked_for(sensor, encoders):
    for at_s in moments(3):
        at_s += 0.1  # an echo that ends before the robot has moved is a visitor that left
        outcome = drive(fault("echo lost"), at_s, kit(sensor, encoders))
        assert set(outcome.reasons) & HOLDS
        assert outcome.ends_safely


def test_a_wall_that_slants_out_of_the_sonars_sight_is_never_touched():
    def slant(world):
        x_m, y_m = world.body.ahead(world.state()["gap_m"])
        world.set_room(30, 3)
        world.add_wall(x_m - 0.2, y_m + 0.2, x_m + 0.2, y_m - 0.2)

    for at_s in moments(3):
        outcome = drive(slant, at_s, source=program("time.sleep(6)"))
        assert "echo lost" in outcome.reasons
        assert outcome.ends_safely


def test_the_led_winks_twice_in_two_seconds_while_a_memory_holds_the_robot(tmp_path):
    board = in_process(tmp_path)
    board.world.face_wall(1.1)
    board.world.when_moving(0.8, "fault", "echo lost")
    board.run(program("time.sleep(8.5)\nprint(robot.reason)"))
    assert board.output.startswith("echo lost")
    changes = [entry for entry in board.world.history()["led"] if 6.144 <= entry[0] < 8.192]
    times_s, levels = zip(*changes, strict=True)
    assert levels == (0, 1, 0, 1)
    assert times_s[-1] - times_s[0] == pytest.approx(0.384, abs=0.04)


@pytest.mark.parametrize("sensor", SENSORS)
def test_an_obstacle_that_walks_into_the_blind_zone_is_still_there(sensor):
    def approach(world):
        world.drop_obstacle(0.5)

        def come_closer():
            if world.state()["gap_m"] > 0.012:
                world.room.pets[0].x_m -= 0.004
                world.after(0.02, come_closer)

        world.after(1.0, come_closer)

    for at_s in moments(2, 0.6):
        outcome = drive(approach, at_s, kit(sensor), program("time.sleep(8)"), wall_m=2)
        assert outcome.state["gap_m"] < 0.013
        assert outcome.last_reason in HOLDS
        assert not outcome.set_off_again
