"""The chip, and MicroPython on it, as a program meets them."""
