"""`_asyncio` for the desktop MicroPython. Its own orders tasks by the wall clock.

The rest of `asyncio` is MicroPython's, which expects these attributes: a task's `state` is True,
or whoever waits for it, until it is done; its `data` is what it waits for, or what it ended with;
and `ph_key` is when it is due.
"""

from __future__ import annotations

from typing import Any

from .modules import Time


class TaskQueue:
    time: Time

    def __init__(self) -> None:
        self._tasks: list[Task] = []  # in the order in which they are due
        self.remove = self._tasks.remove

    def peek(self) -> Task | None:
        return self._tasks[0] if self._tasks else None

    def pop(self) -> Task:
        return self._tasks.pop(0)

    def push(self, task: Task, due_ms: int | None = None) -> None:
        due_ms = self.time.ticks_ms() if due_ms is None else due_ms
        task.data, task.ph_key = None, due_ms
        sooner = [each for each in self._tasks if self.time.ticks_diff(each.ph_key, due_ms) <= 0]
        self._tasks.insert(len(sooner), task)


class Task:
    def __init__(self, coro: Any, core: Any) -> None:
        self.coro, self._core = coro, core  # the globals of asyncio.core
        self.data: Any = None
        self.state: Any = True
        self.ph_key = 0

    def done(self) -> bool:
        return self.state is None or self.state is False

    def cancel(self) -> bool:
        if self.done():
            return False
        if self is self._core["cur_task"]:
            raise RuntimeError("can't cancel self")
        self._interrupt()
        return True

    def _interrupt(self) -> None:
        if isinstance(self.data, Task):
            return self.data._interrupt()
        runnable = self._core["_task_queue"]
        (self.data if hasattr(self.data, "remove") else runnable).remove(self)
        runnable.push(self)
        self.data = self._core["CancelledError"]

    def __iter__(self) -> Task:
        if self.state is True:
            self.state = TaskQueue()
        elif self.done():
            self.state = False  # someone has heard how it ended
        elif not isinstance(self.state, TaskQueue):
            raise RuntimeError("can't wait")
        return self

    def __next__(self) -> None:
        if self.done():
            raise self.data
        waiter = self._core["cur_task"]
        self.state.push(waiter)
        waiter.data = self
