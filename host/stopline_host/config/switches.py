"""The switches of robot.toml: bumpers, infrared obstacle modules and table-edge sensors."""

from typing import Annotated, Any

from pydantic import Field

from stopline_host.config import parts
from stopline_host.config.tables import FacingDeg, Gpio, Level, PartName, Table, one_of

MOST_SWITCHES = 6  # each is read several times in a step


class Switch(Table):
    """A switch that refuses motion toward itself. For several, write [[switch]] above each."""

    name: PartName = Field(description="for robot.switches and `stopline check`")
    kind: Annotated[str, one_of(parts.SWITCHES)] = Field(description=", ".join(parts.SWITCHES))
    pin: Gpio
    facing_deg: FacingDeg = Field(default=0, description="up to 90 either way counts as ahead")
    pressed_level: Level | None = Field(
        default=None, description="when there is something to stop for; usually 0, for an edge 1"
    )

    @property
    def part(self) -> parts.Switch:
        return parts.SWITCHES[self.kind]

    @property
    def title(self) -> str:
        return self.part.title + f' "{self.name}"' * (self.name != self.kind)

    def wiring(self) -> dict[str, Any]:
        usual = {"pressed_level": self.part.pressed_level}
        return usual | self.model_dump(exclude_none=True)
