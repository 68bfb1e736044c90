"""All that is outside the chip: the room, the robot's body, and the devices on its wires."""

from .world import FAULTS, World

__all__ = ["FAULTS", "World"]
