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
from support.simulated import BRAKED, in_process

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
def test_a_frozen_sensor_that_still_answers_is_a_fault(sensor, encoders):
    for at_s in moments(5):
        outcome = drive(fault("sensor frozen"), at_s, kit(sensor, encoders))
        assert outcome.last_reason in {"sensor fault"} | HOLDS
        assert outcome.brake_delay_s < 0.6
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
    for at_s in moments(4):
        outcome = drive(fault("echo lost"), at_s, kit(sensor, encoders))
        assert set(outcome.reasons) & HOLDS
        assert outcome.ends_safely


def test_a_wall_that_slants_out_of_the_sonars_sight_is_met_at_a_creep_at_worst():
    def slant(world):
        x_m, y_m = world.body.ahead(world.state()["gap_m"])
        world.add_wall(x_m - 0.35, y_m - 0.2, x_m + 0.35, y_m + 0.2)

    for at_s in moments(5):
        outcome = drive(slant, at_s, source=program("time.sleep(10)"))
        assert "echo lost" in outcome.reasons
        assert all(speed_mps < 0.25 for _, speed_mps in outcome.state["collisions"])
        assert outcome.state["motors"] == BRAKED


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
