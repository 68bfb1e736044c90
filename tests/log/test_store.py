import errno

import numpy as np
import pytest

from stopline import codes
from stopline.log import store
from support.logs import assert_faithful


def causes(run):
    return [gap.cause for gap in run.gaps]


def holds_the_approach(run, braked):
    """Two seconds before the brake, and the stop itself."""
    return np.isin(np.arange(braked - 200, braked + 80), run.step).all()


def test_a_closed_run_holds_every_step_across_saves_and_the_tick_wrap(flash):
    robot = flash.start(start_ms=2**30 - 4000)
    for _ in range(3):
        robot.cruise(12)
        robot.meet_wall()
        robot.save()
    robot.log.close()
    run = flash.read()
    assert_faithful(run, robot.steps)
    assert run.notes() == run.gaps == []
    assert np.allclose(run.time_s, np.arange(1, len(robot.steps) + 1) / 100)


def test_a_stop_is_on_flash_after_its_save_and_the_missing_end_is_marked(flash):
    robot = flash.start()
    robot.cruise(3)
    braked = robot.meet_wall()
    robot.save()
    robot.cruise(1)
    run = flash.read()
    assert holds_the_approach(run, braked)
    assert run.end_lost
    assert "end is missing" in run.notes()[0]


def test_a_run_cut_before_its_first_save_still_leaves_a_marked_file(flash):
    robot = flash.start()
    robot.log.begin()
    robot.cruise(1)
    assert "no step was saved" in flash.read().notes()[0]


def test_a_robot_that_never_moved_writes_no_file(flash):
    robot = flash.start()
    robot.wait(2)
    robot.log.close()
    assert not flash.folder.exists()


def test_standing_at_a_wall_is_saved_once(flash):
    robot = flash.start()
    robot.meet_wall()
    assert robot.log.due()
    robot.save()
    for _ in range(1000):
        robot.step(40)
        assert not robot.log.due()


@pytest.mark.parametrize("event", [codes.STOP, codes.BUMPER, codes.MARK_MISS])
def test_a_fault_or_label_is_saved_even_when_parked(flash, event):
    robot = flash.start()
    robot.wait(40)
    robot.step(0, event)
    assert robot.log.due()
    robot.save()
    assert event in flash.read().events
    robot.wait(1)
    assert not robot.log.due()


def test_parked_time_is_left_out_and_is_no_loss(flash):
    robot = flash.start()
    robot.cruise(1)
    robot.wait(200)
    robot.cruise(1)
    robot.log.close()
    run = flash.read()
    assert_faithful(run, robot.steps)
    assert causes(run) == ["parked"]
    assert run.gaps[0].end_s - run.gaps[0].start_s > 170
    assert run.time_s[-1] == pytest.approx(202)
    assert run.notes() == []


def test_full_ram_drops_quiet_driving_before_stops_and_faults(flash):
    robot = flash.start(buffer_kib=20)
    robot.cruise(30)
    braked = robot.meet_wall()
    robot.cruise(60)
    robot.step(40, codes.BUMPER)
    bumped = len(robot.steps) - 1
    robot.step(40, codes.RESUME)
    robot.cruise(120)
    robot.log.close()
    run = flash.read()
    assert_faithful(run, robot.steps)
    assert holds_the_approach(run, braked)
    assert holds_the_approach(run, bumped)
    assert set(causes(run)) == {"RAM full"}
    assert "with 0 stops missing" in run.notes()[0]
    assert "log_buffer_kib" in run.notes()[0]


def test_stops_that_do_not_fit_in_ram_are_counted(flash):
    robot = flash.start(buffer_kib=8)
    stops = []
    for _ in range(12):
        robot.cruise(5)
        stops.append(robot.meet_wall())
    robot.log.close()
    run = flash.read()
    lost = np.isin(stops, run.step, invert=True).sum()
    assert lost > 0
    assert f"with {lost} stops missing" in run.notes()[0]


def test_nearly_full_flash_keeps_stops_and_drops_quiet_driving(flash):
    flash.free_bytes = store.QUIET_NEEDS_BYTES - 1
    robot = flash.start()
    robot.cruise(60)
    braked = robot.meet_wall()
    robot.save()
    robot.log.close()
    run = flash.read()
    assert_faithful(run, robot.steps)
    assert holds_the_approach(run, braked)
    assert causes(run) == ["flash full"]
    assert robot.log.full


def test_full_flash_records_what_was_lost_and_deletes_no_run(flash):
    flash.folder.mkdir()
    earlier = flash.folder / "00000.stoplog"
    earlier.write_bytes(b"not downloaded yet")
    flash.free_bytes = store.STOP_NEEDS_BYTES - 1
    robot = flash.start()
    sizes = []
    for _ in range(3):
        robot.cruise(2)
        robot.meet_wall()
        robot.save()
        sizes.append(flash.path.stat().st_size)
    robot.log.close()
    run = flash.read()
    assert len(run) == 0
    assert "with 3 stops missing" in run.notes()[0]
    assert "flash was full" in run.notes()[0]
    assert sizes[1] == sizes[2]
    assert earlier.read_bytes() == b"not downloaded yet"


def test_the_reserve_is_never_used(flash):
    flash.free_bytes = store.RESERVE_BYTES - 1
    robot = flash.start()
    robot.meet_wall()
    robot.save()
    assert robot.log.full
    assert not robot.log.due()
    robot.log.close()
    assert list(flash.folder.iterdir()) == []


@pytest.mark.parametrize("error", [OSError(errno.EIO), MemoryError()])
def test_a_save_that_cannot_open_its_file_loses_nothing(flash, monkeypatch, error):
    def refuse(*_):
        raise error

    robot = flash.start()
    robot.meet_wall()
    with monkeypatch.context() as patch:
        patch.setattr(store, "open", refuse, raising=False)
        robot.save()
    assert not robot.log.due()
    robot.log.close()
    assert_faithful(flash.read(), robot.steps)
    assert flash.read().gaps == []


def test_ctrl_c_during_a_save_loses_and_repeats_nothing(flash, monkeypatch):
    def write_then_interrupt(write, kind, payload, real=store.write_chunk):
        real(write, kind, payload)
        if kind == store.BLOCK:
            raise KeyboardInterrupt

    robot = flash.start()
    robot.cruise(20)
    with monkeypatch.context() as patch:
        patch.setattr(store, "write_chunk", write_then_interrupt)
        with pytest.raises(KeyboardInterrupt):
            robot.save()
    robot.log.close()
    assert_faithful(flash.read(), robot.steps)
    assert flash.read().notes() == []


def test_steps_that_interrupt_a_save_never_overwrite_the_block_being_written(flash, monkeypatch):
    def step_then_write(write, kind, payload, real=store.write_chunk):
        before = bytes(payload)
        robot.cruise(30)
        assert bytes(payload) == before
        real(write, kind, payload)

    robot = flash.start(buffer_kib=8)
    robot.log.begin()
    robot.cruise(30)
    with monkeypatch.context() as patch:
        patch.setattr(store, "write_chunk", step_then_write)
        robot.save()
    robot.log.close()
    assert_faithful(flash.read(), robot.steps)


def test_a_new_run_takes_the_next_number_and_an_id_of_its_own(flash):
    flash.folder.mkdir()
    for name in "00007.stoplog", "notes.txt", "old.stoplog":
        (flash.folder / name).touch()
    ids = set()
    for number in 8, 9:
        flash.start().log.begin()
        flash.path = flash.folder / f"{number:05d}.stoplog"
        ids.add(flash.read().id)
    assert len(ids) == 2
