from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from stopline_host.demo_room import Tour


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where the runs and the report go.")] = Path(
        "stopline-demo"
    ),
) -> None:
    """Try it all on a simulated robot: deploy, drive, pull, evaluate."""
    from stopline_host.demo import KIT, drive_demo
    from stopline_host.demo_picture import draw
    from stopline_host.evaluation.evaluate import evaluate
    from stopline_host.evaluation.options import Options
    from stopline_host.files import write_whole
    from stopline_host.report.html import write_report
    from stopline_host.report.text import describe

    def tell(shadow: bool, tours: "list[Tour]") -> None:
        mode = "in shadow mode (only guards brake)" if shadow else "guarded (the neuron brakes)"
        print(f"Deployed to a simulated {KIT} robot, {mode}.\n{_what_happened(tours)}", flush=True)
        if not shadow:
            write_whole(out / "room.svg", draw(tours[0]).encode())

    runs = drive_demo(out / "runs", tell)
    print(f"Pulled {len(runs)} runs to {runs[0].parent}\n")
    result = evaluate(runs, Options())
    write_report(out / "report.html", result)
    print(f"{describe(result)}\n")
    print(f"Open {out / 'report.html'} in a browser, and {out / 'room.svg'} for the first drive.")


def _what_happened(tours: "list[Tour]") -> str:
    reasons = Counter(stop.reason for tour in tours for stop in tour.stops)
    nearest = min((tour.nearest for tour in tours), key=lambda place: place.gap_m)
    if touched := sorted({name for tour in tours for name in tour.touched}):
        contact = "It TOUCHED a " + " and a ".join(touched)
    else:
        contact = f"It touched nothing. Least gap: {nearest.gap_m:.2f} m, to a {nearest.nearest}"
    return (
        f"  {len(tours)} drives among boxes, a cushion, table legs, a pet and ghost echoes, "
        f"{sum(tour.seconds for tour in tours):.0f} simulated seconds.\n"
        f"  Stops: {', '.join(f'{n} {reason}' for reason, n in reasons.most_common()) or 'none'}."
        f" {contact}."
    )
