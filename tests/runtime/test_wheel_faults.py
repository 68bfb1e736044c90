import pytest

from support.mishaps import HOLDS, drive, fault, kit, moments, program

FAST = program(effort=1.0)
BRIEF = program("time.sleep(2)")


@pytest.mark.parametrize("side", ["left", "right"])
def test_an_unplugged_encoder_latches(side):
    for at_s in moments(3, 1.0):
        outcome = drive(fault(f"{side} encoder unplugged"), at_s, source=BRIEF, noise=False)
        assert outcome.last_reason == "encoder fault"
        assert outcome.brake_delay_s < 0.5
        assert outcome.ends_safely
        assert not outcome.set_off_again


@pytest.mark.parametrize("sides", [["left"], ["right"], ["left", "right"]], ids="+".join)
@pytest.mark.parametrize(("wall_m", "reasons"), [(2.7, set()), (1.1, HOLDS)])
def test_a_backwards_encoder_latches_and_hides_no_wall(sides, wall_m, reasons):
    def swap(world):
        for side in sides:
            world.fault(f"{side} encoder backwards")

    for at_s in moments(4):
        outcome = drive(swap, at_s, wall_m=wall_m)
        assert outcome.last_reason in {"encoder fault"} | reasons
        assert outcome.ends_safely


def test_stalled_wheels_latch():
    for at_s in moments(4):
        outcome = drive(fault("wheels stalled"), at_s, source=BRIEF, noise=False)
        assert outcome.last_reason == "stall"
        assert outcome.brake_delay_s < 0.5
        assert outcome.ends_safely
        assert not outcome.set_off_again


@pytest.mark.parametrize("trouble", ["wheels stalled", "left encoder unplugged"])
def test_a_ghost_that_slows_the_robot_only_puts_the_brake_off(trouble):
    def strike(world):
        world.fault(trouble)
        world.ghost(0.25)

    outcome = drive(strike, 0.5, noise=False)
    assert "speed limit" in outcome.reasons
    assert outcome.brake_delay_s < 1.5
    assert not outcome.set_off_again
    assert outcome.ends_safely


@pytest.mark.parametrize("encoders", [True, False], ids=["encoders", "none"])
@pytest.mark.parametrize("trouble", ["wheels sliding", "weak brakes"])
def test_a_stop_that_takes_too_long_is_held_to_its_end(trouble, encoders):
    for at_s in moments(6, 2.0):
        outcome = drive(fault(trouble), at_s, kit(encoders=encoders), FAST, wall_m=1.8)
        assert outcome.last_reason in {"weak brakes"} | HOLDS
        assert outcome.ends_safely
        assert not outcome.set_off_again


def test_brakes_far_weaker_than_configured_latch():
    boastful = kit(profile={"brake_lag_s": 0.01, "brake_decel_mps2": 9.0})
    source = program("time.sleep(6)", effort=1.0)
    smooth_floor = {"rolling_mps2": 0.15}  # so that the stop overruns its room by far
    outcome = drive(fault("weak brakes"), 0.1, boastful, source, wall_m=2.7, body=smooth_floor)
    assert outcome.last_reason == "weak brakes"
    assert not outcome.set_off_again
