"""Counts, as every command words them."""


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
