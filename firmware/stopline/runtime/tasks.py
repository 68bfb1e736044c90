# What an asyncio program awaits, where another would sleep. Only such programs import this.
import asyncio

from ..rp2.prompt import PromptWatch
from .loop import MOVING
from .session import Session

_LOOK_S = 0.01


async def enter(session: Session) -> None:
    session.open(wait=False)
    try:
        await ready(session)
    except BaseException:
        session.__exit__(None, None, None)
        raise


async def leave(session: Session, kind: object) -> None:
    try:
        session.halt(kind)
        while session.log and session.loop.v[MOVING]:
            await asyncio.sleep(_LOOK_S)
    finally:
        session.__exit__(None, None, None)


async def ready(session: Session) -> None:
    session.chores.begin()
    while session.is_open and session.lacks_readings():
        await asyncio.sleep(_LOOK_S)


async def button_pressed(session: Session) -> None:
    chores, starts = session.chores, session.starts()
    chores.listening = True
    try:
        while starts == session.starts():
            await asyncio.sleep(_LOOK_S)
    finally:
        chores.listening = session.always_listens


def _end_what_is_left_open() -> None:
    if Session.running:
        Session.running.__exit__(KeyboardInterrupt, None, None)


# A Ctrl-C ends MicroPython's event loop without a word to its tasks, so a `with` block in one is
# never left, and the robot would drive on at the prompt.
prompt = PromptWatch(_end_what_is_left_open)
