"""Apply a measure to each group and pair of raters, and lay the results out as a Dataset."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from boundagree.classical.estimates import Estimate, Measured, difference, why_no_interval
from boundagree.classical.items import Items
from boundagree.classical.printing import Result
from boundagree.classical.study import Study
from boundagree.clusters import count_clusters, describe_inference
from boundagree.errors import ArgumentError, DataError, suggest, warn
from boundagree.progress import tracked

MAX_PAIRS = 20_000
_PLACES_SHOWN = 5
_RATERS_SHOWN = 12

type Measure = Callable[[Items], Measured]
type _Row = dict[tuple[str, str, Any], float]
"""Values by their variable, and by the dimension and label that a `Measured.along` gave them, if any."""


def rater_sets(study: Study, overall: bool, pairs: bool) -> dict[str, list[int]]:
    """The raters' positions by label: all of them together, then each two who share an item."""
    everyone = list(range(len(study.raters)))
    if not pairs:
        return {"overall": everyone}
    sets = {"overall": everyone} if overall and len(everyone) > 2 else {}
    by_item, most = study.items.seen.tocsr(), int(study.items.raters_per_item.max())
    by_rater = by_item.T.tocsr()
    for r in everyone:
        for s in np.sort((by_rater[r : r + 1] @ by_item).indices).tolist():
            if s > r:
                sets[f"{study.raters[r]} - {study.raters[s]}"] = [r, s]
        if max(len(sets), most * (most - 1) // 2) > MAX_PAIRS:
            raise DataError(
                f"More than {MAX_PAIRS:,} pairs of raters share an item. Pick some in raters=[...], or "
                "compare each with the rest in ba.rater_table()."
            )
    return sets


def tabulate(
    study: Study,
    measure: Measure | tuple[str, Mapping[Any, Measure]],
    name: str,
    level: float,
    reference: Any,
    overall: bool = True,
    pairs: bool = False,
    intervals: str = "",
    labelled: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """The measure along the `by` columns and `pair`, and its differences along `contrast`.

    Several measures, given as a dimension's name and the measure for each label, lie along that too.
    `labelled` are further coordinates.
    """
    attrs = describe(study, name, level, intervals)
    sets = rater_sets(study, overall, pairs)
    dimension, measures = measure if isinstance(measure, tuple) else ("", {None: measure})
    labels, base, grouped = list(study.groups), _reference(study, reference), study.parts()
    others = [g for g in range(len(labels)) if g != base]
    rows: list[list[_Row]] = []
    contrasts: list[list[_Row]] = []
    caveats, points = defaultdict(list), {}
    for pair, raters in tracked(sets.items(), "Pairs of raters"):
        parts = [items.of_raters(raters) for items in grouped]
        for label, each in measures.items():
            results = [each(items) if items.n else Measured({}) for items in parts]
            rows.append([_row(result, items) for result, items in zip(results, parts)])
            contrasts.append(
                [_contrast((results[g], results[base]), (parts[g], parts[base]), level) for g in others]
            )
            for g, (result, items) in enumerate(zip(results, parts)):
                if result.points:
                    key = [] if not labels else list(labels[g]) if len(study.by) > 1 else [labels[g]]
                    names = tuple(study.raters[r] for r in raters)
                    points[*key, *[pair] * pairs] = replace(result.points, raters=names)
                if items.n and (caveat := result.caveat or why_no_interval(items)):
                    group = [f"{', '.join(map(str, study.by))} = {labels[g]!r}"] if labels else []
                    place = group + [pair] * pairs + [f"{dimension} {label!r}"] * bool(dimension)
                    caveats[caveat].append(", ".join(place))
    for caveat, places in caveats.items():
        where = "; ".join(places[:_PLACES_SHOWN]) + "; ..." * (len(places) > _PLACES_SHOWN)
        warn(f"For {where}: {caveat}" if where else caveat)

    along: dict[str, Any] = {"pair": list(sets)} if pairs else {}
    along |= {dimension: as_index(list(measures))} if dimension else {}
    shape = [len(values) for values in along.values()]
    inner: dict[str, list[Any]] = defaultdict(list)
    last: dict[str, list[str]] = {}
    figures, differences = (_columns(each, shape, inner, last) for each in (rows, contrasts))
    coords, variables = lay_out(study, figures, along, [*differences, *inner, "pair", "contrast"], last)
    if differences:
        shown = [", ".join(map(str, label)) if len(study.by) > 1 else str(label) for label in labels]
        coords["contrast"] = [f"{shown[g]} - {shown[base]}" for g in others]
        attrs["reference"] = shown[base]
    variables |= {key: (["contrast", *along, *last[key]], values) for key, values in differences.items()}
    table = Result(
        variables, coords | {dim: as_index(own) for dim, own in inner.items()} | dict(labelled or {}), attrs
    )
    if points:
        table.encoding["points"] = ([*list(coords)[: len(study.by)], *["pair"] * pairs], points)
    return table


def lay_out(
    study: Study,
    figures: Mapping[str, np.ndarray],
    along: Mapping[str, Any],
    taken: Sequence[str] = (),
    last: Mapping[str, list[str]] | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A Dataset's coordinates and variables, from arrays of shape (groups, *along).

    Each `by` column becomes a dimension. A combination with no items has NaN, and an `n` of 0. `last`
    names the further dimensions of any array that has them.
    """
    used = {*figures, *along, *taken}
    coords = {f"{by}{'_group' * (str(by) in used)}": as_index(labels) for by, labels in study.by.items()}
    keys = [key if len(study.by) > 1 else (key,) for key in study.groups]
    places = [{label: code for code, label in enumerate(labels)} for labels in study.by.values()]
    where = tuple([place[key[axis]] for key in keys] for axis, place in enumerate(places))
    variables = {}
    for name, values in figures.items():
        grid = np.full([*map(len, places), *values.shape[1:]], 0 if name in ("n", "n_raters") else np.nan)
        grid[where] = values if places else values[0]
        variables[name] = ([*coords, *along, *(last or {}).get(name, [])], grid)
    return coords | dict(along), variables


def as_index(labels: Sequence[Any]) -> pd.Index:
    """Labels as a coordinate."""
    index = pd.Index(
        labels, object if len(labels) and isinstance(labels[0], str) else None, tupleize_cols=False
    )
    return index if index.dtype.kind in "biufM" or index.dtype == object else index.astype(object)


def describe(study: Study, name: str, level: float, intervals: str = "") -> dict[str, Any]:
    """The attributes that say what was measured, on which items, and what the intervals are about."""
    clusters, more = study.items.clusters, len(study.raters) - _RATERS_SHOWN
    attrs = {
        "measure": name,
        "raters": ", ".join(map(str, study.raters[:_RATERS_SHOWN])) + f" and {more:,} more" * (more > 0),
        "level": level,
        "intervals": intervals,
        "clusters": " crossed with ".join(f"{n} of {c!r}" for c, n in count_clusters(clusters).items()),
        "inference": describe_inference(clusters, may_be_raters=not study.identified_by),
        "one_item": " and ".join(map(str, study.identified_by)) * (len(study.identified_by) > 1),
        "left_out": study.note,
    }
    return {key: value for key, value in attrs.items() if value}


def _reference(study: Study, reference: Any) -> int:
    if reference is None:
        return 0
    if not study.by:
        raise ArgumentError("`reference` names one of the groups of `by`, so give by= as well.")
    labels = list(study.groups)
    reference = tuple(reference) if isinstance(reference, list) else reference
    if not isinstance(reference, Hashable) or reference not in labels:
        raise ArgumentError(
            f"{' by '.join(map(repr, study.by))} has no usable items in {reference!r}. "
            + suggest(reference, labels)
        )
    return labels.index(reference)


def _named(name: str, estimate: Estimate) -> dict[str, float]:
    prefix = "" if name == "estimate" else f"{name}_"
    return {name: estimate.value} | {
        prefix + part: getattr(estimate, part) for part in ("se", "lower", "upper")
    }


def _places(result: Measured) -> dict[tuple[str, Any], Measured]:
    """A result's parts by dimension and label, and then its own."""
    inner = {(dim, label): own for dim, parts in result.along.items() for label, own in parts.items()}
    return inner | {("", None): result}


def _row(result: Measured, items: Items) -> _Row:
    row: _Row = {}
    for place, own in _places(result).items():
        values: dict[str, float] = {}
        for name, estimate in own.estimates.items():
            values |= _named(name, estimate)
        if items.clusters and (main := own.estimates.get("estimate")):
            values["df"] = np.nan if np.isnan(main.se) else main.df
        row |= {(name, *place): value for name, value in (values | own.figures).items()}
    return row | {("n", "", None): items.n}


def _contrast(results: tuple[Measured, Measured], groups: tuple[Items, Items], level: float) -> _Row:
    first, second = (
        {
            (name, *place): estimate
            for place, own in _places(result).items()
            for name, estimate in (own.estimates if own.compared is None else own.compared).items()
        }
        for result in results
    )
    row: _Row = {}
    for key in first | second:
        gap, p_value = difference((first.get(key, Estimate()), second.get(key, Estimate())), groups, level)
        label = "difference" if key[0] == "estimate" else f"{key[0]}_difference"
        values = _named(label, gap) | {f"{label}_p_value": p_value}
        row |= {(name, *key[1:]): value for name, value in values.items()}
    return row


def _columns(
    rows: list[list[_Row]], shape: list[int], inner: dict[str, list[Any]], last: dict[str, list[str]]
) -> dict[str, np.ndarray]:
    """Rows by measure and group as arrays of shape (groups, *shape), with NaN for what a row lacks.

    A variable's own dimension comes last. It is entered in `last`, and its labels in `inner`.
    """
    keys = dict.fromkeys(key for by_group in rows for row in by_group for key in row)
    for name, dim, label in keys:
        last[name] = [dim] * bool(dim)
        if dim and label not in inner[dim]:
            inner[dim].append(label)

    def column(*key: Any) -> np.ndarray:
        return np.array([[row.get(key, np.nan) for row in each] for each in rows], float).T.reshape(
            -1, *shape
        )

    return {
        name: np.stack([column(name, dim, label) for label in inner[dim]], -1)
        if dim
        else column(name, "", None)
        for name, dim in dict.fromkeys(key[:2] for key in keys)
    }
