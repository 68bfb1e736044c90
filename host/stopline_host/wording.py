"""Counts and menus, as every command words them."""

from collections.abc import Callable, Iterable


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def choose(question: str, choices: Iterable[str], ask: Callable[[], str], enter: str = "") -> str:
    """Show a numbered menu, and ask until the reply is a choice's number or its words.

    An empty reply means `enter`, if that is a choice.
    """
    numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
    print(question, *(f"  {number}  {choice}" for number, choice in numbered.items()), sep="\n")
    while True:
        reply = " ".join(ask().lower().rstrip(". ").split()) or enter
        if (reply := numbered.get(reply, reply)) in numbered.values():
            return reply
