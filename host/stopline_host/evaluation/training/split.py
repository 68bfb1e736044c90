"""Divides data into TRAIN and TEST, and knows a model's training data when it sees it again."""

import hashlib
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stopline_host.evaluation.counts import Flags, Indices
from stopline_host.evaluation.source import Source
from stopline_host.evaluation.spans import spans
from stopline_host.evaluation.views.examples import Examples

if TYPE_CHECKING:
    from stopline_host.model import Fitted

_STRETCH = 24  # readings that one mark stands for
_MARKS = 32


def _every_fourth(has_stops: Flags) -> Flags:
    """A quarter of those with needed stops, at least one of two, and a quarter of the rest."""
    test = np.zeros(has_stops.size, bool)
    with_stops, without = np.flatnonzero(has_stops), np.flatnonzero(~has_stops)
    test[with_stops[3::4] if with_stops.size > 3 else with_stops[1:][-1:]] = True
    test[without[3::4]] = True
    return test


def split(sources: list[Source]) -> list[Source]:
    """Mark TEST: by a table's own column, else by run, or by encounter if one run has them all.

    Guarded runs are divided apart from the rest, which `tune` and `train` see alone.
    """
    sources = list(sources)
    for guarded in (False, True):
        family = [
            index
            for index, source in enumerate(sources)
            if (source.kind == "guarded run") == guarded and not source.has_split
        ]
        if len(family) > 1:
            family.sort(key=lambda index: _digest(sources[index]))  # so names have no say
            stops = np.array([_needed_stops(sources[index]) for index in family])
            if np.count_nonzero(stops) > 1:
                for index, is_test in zip(family, _test_runs(stops), strict=True):
                    sources[index] = _whole(sources[index], is_test)
                continue
        for index in family:
            sources[index] = _within(sources[index])
    return sources


def _needed_stops(source: Source) -> int:
    examples = source.examples[source.per]
    return np.unique(examples.group[examples.label]).size


def _test_runs(stops: Indices) -> Flags:
    """Every fourth run, unless that would leave TRAIN with the smaller half of the stops."""
    test = _every_fourth(stops > 0)
    if 2 * stops[test].sum() > stops.sum():
        test[stops > 0] = False
        test[np.where(stops > 0, stops, np.inf).argmin()] = True
    return test


def _whole(source: Source, is_test: bool) -> Source:
    return source.with_test(lambda _: is_test)


def _within(source: Source) -> Source:
    if source.trace is None:
        return source.with_test(_fourth_rows)
    examples = source.examples[source.per]
    groups = np.unique(examples.group)
    chosen = groups[_every_fourth(np.isin(groups, examples.group[examples.label]))]
    timed = examples.time_s
    held_out = [(timed[a], timed[b - 1]) for a, b in spans(np.isin(examples.group, chosen))]
    return source.with_test(lambda e: _in_spans(e, held_out))


def _fourth_rows(examples: Examples) -> Flags:
    # Scrambled, because rows often repeat a pattern, such as stop, go, stop, go.
    return examples.group.astype(np.uint16) * np.uint16(40503) >= 3 << 14


def _in_spans(examples: Examples, spans_s: list[tuple[float, float]]) -> Flags:
    starts, ends = np.array([(-np.inf, -np.inf), *spans_s]).T
    inside: Flags = examples.time_s <= ends[np.searchsorted(starts, examples.time_s, "right") - 1]
    return inside


def _millimetres(source: Source) -> NDArray[np.uint64]:
    return np.rint(np.clip(np.nan_to_num(source.values), 0, 1e6) * 1000).astype("<u8")


def _digest(source: Source) -> str:
    content = _millimetres(source).tobytes()
    if source.trace is None:  # which rows are TEST depends on these too
        rows = source.examples["reading"]
        content += rows.group.astype("<i8").tobytes() + rows.test.tobytes() * source.has_split
    return hashlib.sha256(content).hexdigest()[:32]


def _stretches(source: Source) -> NDArray[np.uint64]:
    """A 48-bit hash of each stretch of changing readings."""
    values = _millimetres(source)
    values = values[np.diff(values, prepend=np.uint64(0)) != 0]
    if values.size < _STRETCH:
        return np.zeros(0, np.uint64)
    powers = np.cumprod(np.full(_STRETCH, 0x9E3779B97F4A7C15, np.uint64))
    hashes: NDArray[np.uint64] = sliding_window_view(values, _STRETCH) @ powers >> np.uint64(16)
    return hashes


def fitted_on(source: Source, train: Flags) -> "Fitted":
    """The record of a source whose `train` readings shaped a model."""
    from stopline_host.model import Fitted

    time_s = source.examples["reading"].time_s
    held_out = [(float(time_s[a]), float(time_s[b - 1])) for a, b in spans(~train)]
    return Fitted(
        name=source.name,
        digest=_digest(source),
        marks=np.unique(_stretches(source))[:_MARKS].tolist(),
        held_out="test rows" if source.trace is None and held_out else held_out,
    )


def unseen_by(fitted: "list[Fitted]", source: Source) -> Source | None:
    """The source with TEST marking all that a model has not seen; None if that is all of it."""
    if not fitted:
        return None
    digest, stretches = _digest(source), _stretches(source)
    marks = np.array([mark for record in fitted for mark in record.marks], np.uint64)
    shared = set(stretches[np.isin(stretches, marks)].tolist())
    records = [f for f in fitted if f.digest == digest or len(shared & {*f.marks}) > 1]
    if not records:
        return None

    def is_unseen(examples: Examples) -> Flags:
        unseen = np.ones(len(examples), bool)
        for record in records:
            if record.digest != digest:  # an altered copy, in which the parts cannot be told apart
                unseen[:] = False
            elif record.held_out == "test rows":
                unseen &= examples.test if source.has_split else _fourth_rows(examples)
            else:
                unseen &= _in_spans(examples, record.held_out)
        return unseen

    return source.with_test(is_unseen)
