import json
import os
from types import SimpleNamespace

import pytest

from stopline.log import store
from stopline_host.config.settings import core_settings
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile
from stopline_host.runs import read_run
from support.outing import Outing


@pytest.fixture(scope="session")
def settings():
    profile, rule = (
        Profile().with_figures(sensor_period_s=0.01, sensor_reach_m=8.0),
        Rule(0.2, 0.5),
    )
    return core_settings(profile, Neuron(), rule)


@pytest.fixture
def flash(tmp_path, monkeypatch, settings):
    """The board's store on a folder, whose free space the test sets."""
    folder = tmp_path / "runs"

    def start(buffer_kib=32, start_ms=0):
        text = json.dumps(settings).encode()
        return Outing(
            settings["params"],
            lambda state, now_ms: store.Log(state, text, "b0a2d", now_ms, buffer_kib),
            start_ms,
        )

    flash = SimpleNamespace(
        folder=folder,
        free_bytes=2**20,
        start=start,
        path=folder / "00001.stoplog",
        read=lambda: read_run(flash.path),
    )
    monkeypatch.setattr(store, "FOLDER", str(folder))
    monkeypatch.setattr(os, "statvfs", lambda _: (1, 1, 0, flash.free_bytes), raising=False)
    return flash
