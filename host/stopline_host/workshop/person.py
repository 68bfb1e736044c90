"""What `check` and `calibrate` need of the person at the robot."""

from typing import Protocol


class Person(Protocol):
    def do(self, instruction: str) -> None:
        """Returns once it is done."""

    def lift(self, instruction: str, gap_m: float, facing_deg: int) -> None:
        """Has the robot stood on a box, with something flat in front of one of its sensors."""

    def work_switch(self, instruction: str, name: str) -> None: ...

    def agrees(self, question: str) -> bool: ...

    def wheels_m(self) -> list[float]:
        """How far each wheel has turned, for eyes that can measure it; else zeros."""

    def aim_deg(self) -> float:
        """Likewise, how far to the left the servo has turned its sensor."""

    def choose(self, question: str, answers: list[str], measured: str) -> str:
        """One of the answers. `measured` is the one that follows from wheels_m()."""
