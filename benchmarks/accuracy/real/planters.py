"""Faults in a real pipeline, and healthy runs that look like them. None means that it cannot be made."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.accuracy.real.pipeline import Pipeline, Saved, auc, train

Planter = Callable[[Pipeline, Generator], Saved | None]
PLACES = ("everywhere", "some rows", "since", "window", "segment", "segment since")


def _spoil(kind: str, column: pd.Series, rng: Generator) -> pd.Series | None:
    is_number = pd.api.types.is_numeric_dtype(column)
    if kind == "blank":
        return column.mask(np.ones(len(column), bool))
    if kind == "constant":
        value = (
            rng.choice([0, -1, column.median()]) if is_number else rng.choice(["unknown", column.mode()[0]])
        )
        return pd.Series(value, column.index, column.dtype)
    if kind == "respelt":
        return None if is_number else column.map(lambda text: f"{text.upper()}_", na_action="ignore")
    if not is_number or column.nunique() < 5:
        return None
    if kind == "clipped":
        level = rng.uniform(0.3, 0.7)
        return column.clip(**{rng.choice(["lower", "upper"]): column.quantile(level, interpolation="lower")})
    return column * rng.choice([0.001, 0.01, 0.1, 12, 100])


def _place(pipeline: Pipeline, place: str, rng: Generator) -> tuple[pd.Series, set[str]]:
    rows = pipeline.validation
    inside, named = pd.Series(True, rows.index), set()
    if place == "some rows":
        inside &= rng.random(len(rows)) < 0.5
    if "segment" in place:
        shares = rows[pipeline.segment].value_counts(normalize=True)
        inside &= rows[pipeline.segment] == rng.choice(shares.index[shares.between(0.15, 0.65)])
        named.add(pipeline.segment)
    if "since" in place or place == "window":
        start = rng.uniform(0.3, 0.7)
        inside &= rows["date"].between(
            *rows["date"].quantile([start, start + 0.2 if place == "window" else 1])
        )
        named.add("date")
    return inside, named


def broken(kind: str, pipeline: Pipeline, rng: Generator) -> Saved | None:
    """What is saved varies too: training rows, or an earlier baseline and no labels, or neither."""
    rows, name = pipeline.validation, str(rng.choice(pipeline.by_importance[:4]))
    place = str(
        rng.choice([place for place in PLACES if place != "some rows" or kind in ("blank", "constant")])
    )
    if (spoilt := _spoil(kind, rows[name], rng)) is None or name == pipeline.segment:
        return None
    inside, named = _place(pipeline, place, rng)
    scored = pipeline.score(rows.assign(**{name: rows[name].mask(inside, spoilt)}))
    may_stand_alone = "date" in named or (place, kind) == ("segment", "blank")
    kept = rng.choice(["training", "baseline", "nothing"][: 2 + may_stand_alone])
    return Saved(
        scored.drop(columns="label") if kept == "baseline" else scored,
        training=pipeline.training if kept == "training" else None,
        baseline=pipeline.score(pipeline.training).drop(columns="label") if kept == "baseline" else None,
        rule="feature.broken",
        column=name,
        place=named,
        cost=auc(pipeline.healthy) - auc(scored),
        about=f"{name}, {place}, with {kept}",
    )


def _retrained(pipeline: Pipeline, make: Callable[[pd.DataFrame], object], name: str) -> Saved:
    training, validation = (
        rows.assign(**{name: make(rows)}) for rows in (pipeline.training, pipeline.validation)
    )
    return Saved(train(pipeline.kind, training)(validation), training)


def leak(form: str, pipeline: Pipeline, rng: Generator) -> Saved:
    def make(rows: pd.DataFrame) -> object:
        label = rows["label"].to_numpy()
        if form == "count":
            return rng.poisson(np.where(label, 3, 0.15)).astype(float)
        if form == "blank":
            return np.where(
                rng.random(len(rows)) < np.where(label, 0.93, 0.04), rng.lognormal(size=len(rows)), np.nan
            )
        return np.exp(rng.normal(2.2 * label))

    saved = _retrained(pipeline, make, "follow_up")
    kept = saved.training if rng.random() < 0.5 else None
    cost = auc(pipeline.healthy) - auc(saved.validation)
    return Saved(saved.validation, kept, rule="feature.leak", column="follow_up", cost=cost)


def own_label(pipeline: Pipeline, rng: Generator) -> Saved:
    """A target encoding of a key with a few rows each, fitted on the training rows themselves."""
    keys = len(pipeline.training) // int(rng.choice([2, 4, 8]))
    before, now = (rng.integers(keys, size=len(rows)) for rows in (pipeline.training, pipeline.validation))
    labels = pipeline.training["label"]
    rates = (np.bincount(before, labels, keys) + labels.mean()) / (np.bincount(before, minlength=keys) + 1)
    saved = _retrained(
        pipeline, lambda rows: rates[before if rows is pipeline.training else now], "shop_rate"
    )
    cost = auc(pipeline.healthy) - auc(saved.validation)
    return Saved(saved.validation, saved.training, rule="feature.train-only", column="shop_rate", cost=cost)


def left_out(pipeline: Pipeline, rng: Generator) -> Saved:
    name = str(rng.choice(pipeline.by_importance[:3]))
    scored = train(pipeline.kind, pipeline.training.drop(columns=name))(pipeline.validation)
    kept = pipeline.training if rng.random() < 0.5 else None
    return Saved(
        scored, kept, rule="feature.unused", column=name, cost=auc(pipeline.healthy) - auc(scored), about=name
    )


def served_otherwise(pipeline: Pipeline, rng: Generator) -> Saved | None:
    rows, name = pipeline.validation, str(rng.choice(pipeline.by_importance[:3]))
    kind = str(rng.choice(["blank", "rescaled", "stale"]))
    stale = pd.Series(np.roll(rows[name].to_numpy(), 1), rows.index)
    if (spoilt := stale if kind == "stale" else _spoil(kind, rows[name], rng)) is None:
        return None
    served = pipeline.score(rows.assign(**{name: rows[name].mask(rng.random(len(rows)) < 0.4, spoilt)}))
    waited = rng.exponential(size=(2, len(rows)))  # an idle column, which differs in every row
    return Saved(
        pipeline.healthy.assign(row_id=rows.index, cache_age=waited[0]),
        served=served.drop(columns="label").assign(row_id=rows.index, cache_age=waited[1]),
        rule="scope.serving-skew",
        column=name,
        cost=auc(pipeline.healthy) - auc(served),
        about=f"{name}, {kind}",
    )


FAULTS: dict[str, Planter] = {
    **{kind: partial(broken, kind) for kind in ("blank", "constant", "clipped", "rescaled", "respelt")},
    **{f"leaked {form}": partial(leak, form) for form in ("count", "blank", "amount")},
    "own label": own_label,
    "left out": left_out,
    "served otherwise": served_otherwise,
}


def _kept(pipeline: Pipeline, rows: pd.Series) -> Saved:
    return Saved(pipeline.healthy[rows], pipeline.training)


def idle_drift(pipeline: Pipeline, rng: Generator) -> Saved:
    """A column that tells nothing goes blank, or changes its unit, part of the way through."""
    # A linear model's small slope on it would do real harm at 100 times the size.
    factor, start = 100 if pipeline.kind == "trees" else np.nan, pipeline.validation["date"].median()
    return _retrained(
        pipeline,
        lambda rows: rng.lognormal(size=len(rows)) * np.where(rows["date"] > start, factor, 1),
        "idle",
    )


def moved(pipeline: Pipeline, rng: Generator, since: float = 0) -> Saved:
    """Most of the rows on one side of an important column no longer come."""
    rows = pipeline.validation
    column = rows[rng.choice(pipeline.by_importance[:2])]
    stays = column >= column.median() if pipeline.is_number(column.name) else column == column.mode()[0]
    is_early = rows["date"] < rows["date"].quantile(since)
    return _kept(pipeline, stays | is_early | (rng.random(len(rows)) < rng.choice([0, 0.2])))


def one_segment(pipeline: Pipeline, rng: Generator) -> Saved:
    return _kept(pipeline, _place(pipeline, "segment", rng)[0])


def strong_feature(pipeline: Pipeline, rng: Generator) -> Saved:
    return _retrained(pipeline, lambda rows: rng.normal(1.35 * rows["label"]), "bureau_rating")


def half_blank(pipeline: Pipeline, rng: Generator) -> Saved:
    name = pipeline.by_importance[0]
    saved = _retrained(pipeline, lambda rows: rows[name].mask(rng.random(len(rows)) < 0.5), name)
    return saved if rng.random() < 0.5 else Saved(saved.validation)


def blank_by_design(pipeline: Pipeline, rng: Generator) -> Saved:
    """One segment has never had an important column, as the training rows show."""
    name = next(name for name in pipeline.by_importance if name != pipeline.segment)
    value = pipeline.training[pipeline.segment].mode()[0]
    return _retrained(pipeline, lambda rows: rows[name].mask(rows[pipeline.segment] == value), name)


def with_noise(pipeline: Pipeline, rng: Generator) -> Saved:
    def widened(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.join(pd.DataFrame(rng.normal(size=(len(rows), 100)), rows.index).add_prefix("x"))

    return Saved(widened(pipeline.healthy), widened(pipeline.training))


def monitored(pipeline: Pipeline, rng: Generator) -> Saved:
    before, now = (
        rows.drop(columns="label") for rows in (pipeline.score(pipeline.training), pipeline.healthy)
    )
    return Saved(now, baseline=before)


LOOK_ALIKES: dict[str, Planter] = {
    "plain": lambda pipeline, _: Saved(pipeline.healthy, pipeline.training),
    "sorted by score": lambda pipeline, _: Saved(pipeline.healthy.sort_values("score")),
    "few rows": lambda pipeline, _: Saved(pipeline.healthy[:800], pipeline.training),
    "no labels": monitored,
    "idle drift": idle_drift,
    "moved population": moved,
    "population moves": partial(moved, since=0.5),
    "one segment": one_segment,
    "strong feature": strong_feature,
    "always half blank": half_blank,
    "blank by design": blank_by_design,
    "100 columns of noise": with_noise,
}
