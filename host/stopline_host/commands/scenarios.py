import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from stopline_host.commands.shared import AsJson
from stopline_host.errors import NotMetError, StoplineError

if TYPE_CHECKING:
    from stopline_host.scenarios.families import Case


def scenarios(
    seed: Annotated[int, typer.Option(min=0, help="Chooses the cases and their noise.")] = 1,
    cases: Annotated[int, typer.Option(min=1, max=100_000, help="How many cases.")] = 400,
    margin: Annotated[float, typer.Option(help="The rule's margin, in metres.")] = 0.2,
    headway: Annotated[float, typer.Option(help="The rule's headway, in seconds.")] = 0.5,
    family: Annotated[
        list[str] | None, typer.Option(help="Only this family or group. May be repeated.")
    ] = None,
    controller: Annotated[
        list[str] | None, typer.Option(help="Only this controller. May be repeated.")
    ] = None,
    case: Annotated[
        str | None, typer.Option(help="Show one case step by step, such as cushion:7.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Race Stopline's core against other stop controllers, in a simulated room."""
    from stopline_host.fold import fold
    from stopline_host.neuron import Neuron, Rule
    from stopline_host.profile import Profile
    from stopline_host.scenarios.families import case_named, draw_cases, families_named
    from stopline_host.scenarios.scores import best_peer, by_family, score
    from stopline_host.scenarios.suite import CONTROLLERS, run_suite
    from stopline_host.scenarios.table import describe, troubles

    rule, names = Rule(margin, headway), controller or list(CONTROLLERS)
    fold(Profile(), Neuron(), rule)  # refuses a bad rule before the work starts
    if case:
        return _show(case_named(case, rule), names[0], as_json)
    results = run_suite(draw_cases(seed, cases, rule, families_named(family or ())), names)
    scores = {name: score(each) for name, each in results.items()}
    if as_json:
        controllers = {
            name: asdict(scores[name])
            | {"families": {key: asdict(value) for key, value in by_family(each).items()}}
            for name, each in results.items()
        }
        about = {"seed": seed, "cases": cases, **asdict(rule), "best_peer": best_peer(scores)}
        print(json.dumps(about | {"controllers": controllers}))
    else:
        print(describe(results))
        if examples := troubles(results[names[0]]):
            print(f"\nSome cases that went wrong, to see with --case:\n\n{examples}")
    if "stopline" in scores and (hits := scores["stopline"].collisions):
        raise NotMetError(f"Stopline collided in {hits} of the avoidable cases")


def _show(case: "Case", controller: str, as_json: bool) -> None:
    from stopline_host.scenarios.driving import drive
    from stopline_host.scenarios.suite import makers_named
    from stopline_host.scenarios.table import describe_run

    if as_json:
        raise StoplineError("--case prints a table of steps; leave out --json")
    make = makers_named([controller], case.rule)[controller]
    print(describe_run(case, drive(case, make, trace=True)))
