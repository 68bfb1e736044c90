"""Stopline's host tool: deploy to a robot, download its runs and score them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stopline_host.controller import Controller as Controller


def __getattr__(name: str) -> object:
    # On first use, so that a command which needs no controller starts quickly.
    if name == "Controller":
        from stopline_host.controller import Controller

        return Controller
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
