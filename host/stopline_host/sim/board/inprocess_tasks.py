"""`asyncio` for the in-process board: this Python's own, on the board's clock, without streams."""

import asyncio
from collections.abc import Coroutine
from selectors import SelectSelector
from types import SimpleNamespace
from typing import Any

from stopline_host.sim.board.chip import Chip

_SHARED = (
    "CancelledError", "Event", "Lock", "TimeoutError", "create_task", "current_task", "gather",
    "sleep", "wait_for",
)  # fmt: skip


def asyncio_module(chip: Chip) -> SimpleNamespace:
    class Waits(SelectSelector):
        def select(self, timeout: float | None = None) -> list[Any]:
            with chip:
                chip.wait(50 + 1e6 * (1 if timeout is None else timeout))  # a turn is not free
            return []

    class Loop(asyncio.SelectorEventLoop):
        def time(self) -> float:
            return chip.clock.now_us / 1e6

    def run(main: Coroutine[Any, Any, Any]) -> Any:
        with asyncio.Runner(loop_factory=lambda: Loop(Waits())) as runner:
            return runner.run(main)

    return SimpleNamespace(
        run=run,
        sleep_ms=lambda duration_ms: asyncio.sleep(duration_ms / 1000),
        wait_for_ms=lambda task, timeout_ms: asyncio.wait_for(task, timeout_ms / 1000),
        **{name: getattr(asyncio, name) for name in _SHARED},
    )
