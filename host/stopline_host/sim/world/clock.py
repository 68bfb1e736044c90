"""Virtual time: a queue of events, in microseconds."""

from __future__ import annotations

import heapq
from collections.abc import Callable
from typing import Any

_NEVER_US = 1 << 60


class Clock:
    def __init__(self) -> None:
        self.now_us = 0
        self._events: list[tuple[int, int, Callable[[], Any], object]] = [
            (_NEVER_US, 0, lambda: None, None)
        ]
        self._order = 0

    def after(self, delay_us: float, action: Callable[[], Any], owner: object = None) -> None:
        self._order += 1
        heapq.heappush(self._events, (self.now_us + int(delay_us), self._order, action, owner))

    def every(self, period_us: int, action: Callable[[], Any], owner: object = None) -> None:
        def repeat() -> None:
            self.after(period_us, repeat, owner)
            action()

        self.after(period_us, repeat, owner)

    def cancel(self, owner: object) -> None:
        self._events = [event for event in self._events if event[3] is not owner]
        heapq.heapify(self._events)

    def next_us(self) -> int:
        return self._events[0][0]

    def step(self, limit_us: int) -> bool:
        """Run the next event, or move to the limit if that comes first. True if one ran."""
        if self._events[0][0] > limit_us:
            if limit_us > self.now_us:
                self.now_us = limit_us
            return False
        self.now_us, _, action, _ = heapq.heappop(self._events)
        action()
        return True

    def run_until(self, limit_us: int) -> None:
        while self.step(limit_us):
            pass
