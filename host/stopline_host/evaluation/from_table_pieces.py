"""Scores a very long recording a piece at a time, so that it fits in memory.

Every reading is counted. Only the first piece is kept step by step, for a report to draw.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from stopline import codes
from stopline_host.evaluation.from_table_trace import trace_table
from stopline_host.evaluation.options import Per
from stopline_host.evaluation.source import Findings, Source
from stopline_host.evaluation.timed import score
from stopline_host.evaluation.trace import Stop
from stopline_host.evaluation.views.examples import Examples
from stopline_host.neuron import Neuron, Rule
from stopline_host.tables import Table

WHOLE_ROWS = 500_000  # seven hours at 20 readings a second
PIECE_ROWS = 100_000  # no fewer than are worth compiling the tracker for
_KEPT = {
    "label": bool, "predicted": bool, "test": bool, "distance_m": np.float32,
    "closing_mps": np.float32, "step": np.int32, "group": np.int32,
}  # fmt: skip


def score_in_pieces(table: Table, neuron: Neuron, rule: Rule) -> Source:
    """This uses the table up: results take the place of the rows that have been scored."""
    assert table.distance_m is not None
    values = table.distance_m.astype(np.float32)[table.status == codes.VALID]
    columns: dict[str, Any] = {name: np.empty(len(table), kind) for name, kind in _KEPT.items()}
    columns |= {"time_s": table.time_s, "row": table.line, "probability": table.distance_m}
    filled = groups = 0
    first: Source | None = None
    encounters, gaps_s, notes = [], [], []
    stops: list[Stop] = []
    found: list[Findings] = []
    pairs: dict[tuple[str, str], list[Any]] = {}
    for start, piece in _pieces(table):
        assert piece.time_s is not None
        trace = trace_table(piece, piece.time_s, neuron, rule)
        source = score([], trace, neuron, rule, piece)
        assert source.findings
        first = first or source

        rows = source.examples["reading"]
        rows = replace(rows, step=rows.step + start, group=rows.group + groups)
        span = slice(filled, filled := filled + len(rows))
        for name, column in columns.items():
            column[span] = getattr(rows, name)
        groups = int(rows.group.max(initial=groups)) + 1
        each = source.examples["encounter"]
        encounters.append(replace(each, step=each.step + start))
        found.append(replace(source.findings, true_m=np.zeros(0), true_mps=np.zeros(0)))
        for key, pair in source.pairs.items():
            pairs.setdefault(key, []).append(np.array(pair, np.float32))
        stops += trace.stops
        gaps_s += trace.gaps_s
        notes += [f"Lines {piece.line[0]} to {piece.line[-1]}: {note}" for note in source.notes]

    assert first and first.trace and first.findings  # noqa: PT018
    trace = replace(first.trace, gaps_s=gaps_s, incomplete=bool(gaps_s))
    vars(trace)["stops"] = stops  # those of the whole recording
    examples: dict[Per, Examples] = {
        "reading": Examples.of(**{name: column[:filled] for name, column in columns.items()}),
        "encounter": Examples.join(encounters),
    }
    findings = replace(
        first.findings,
        impacts=[impact for each in found for impact in each.impacts],
        unknown=[unknown for each in found for unknown in each.unknown],
        left_out={per: sum((each.left_out[per] for each in found), Counter()) for per in examples},
    )
    told = (
        f"It is long, so it was tracked in {len(found)} pieces. All are counted, but a report "
        f"draws only the first {trace.time_s.size:,} readings."
    )
    return replace(
        first,
        values=values,
        examples=examples,
        trace=trace,
        findings=findings,
        pairs={key: tuple(np.hstack(parts)) for key, parts in pairs.items()},
        notes=[told, *notes[:5]],
    )


def _pieces(table: Table) -> Iterator[tuple[int, Table]]:
    """Each piece ends where the way is clearest, so that no approach is cut in two."""
    assert table.distance_m is not None
    assert table.time_s is not None
    start = 0
    while start < len(table):
        after = start + PIECE_ROWS
        if after + PIECE_ROWS // 10 < len(table):
            after += int(np.argmax(table.distance_m[after : after + PIECE_ROWS // 10]))
        else:
            after = len(table)
        yield start, table.rows(np.arange(start, after))
        start = after
