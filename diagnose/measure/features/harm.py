"""Estimate the AUC that a broken column costs, by putting back what healthy rows show it to be worth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from diagnose.datatypes.table import SCORE, Field
from diagnose.facts.features import OF_EVERY_VALUE, FaultKind
from diagnose.measure.bins import BINS, numbers_of
from diagnose.measure.features.rows import FEWEST_ROWS, BinnedRows, Model
from diagnose.stats.additive import Additive, auc_of, chances, logistic_fit, placements
from diagnose.stats.arrays import Bools, Floats, dot, share
from diagnose.stats.ids import encode

_GOLDEN = (5**0.5 - 1) / 2
_READ_RIGHTLY = (0.6, 1.7)  # the score's slope on the mended column, against that on the other columns


@dataclass(frozen=True)
class Healthy:
    """Rows on which the column is whole, with an additive model of their log-odds."""

    rows: BinnedRows
    among: Bools
    model: Model
    logits: Floats  # of all the rows


@dataclass(frozen=True)
class Harm:
    run: BinnedRows
    reference: BinnedRows | None
    field: Field
    kind: FaultKind
    place: Bools
    affected: Bools
    usual_bins: Floats  # the rows of each bin where the column is whole

    @cached_property
    def healthy(self) -> Healthy | None:
        """The run's own whole rows are best, since they show what this very model makes of the column."""
        whole = ~self.affected if self.kind in ("blank", "constant") else ~self.place
        rows, is_enough = self.run, whole.sum() >= max(FEWEST_ROWS, 0.1 * len(whole))
        if is_enough and self.reference:  # whole rows that all hold one value show nothing
            is_enough = self.run.counts(self.field, whole).max() < 0.98 * whole.sum()
            # With no labels, only the reference shows where a broken segment's scores should lie.
            is_enough = is_enough and (rows.has_labels() or not self.reference.scale)
        if not is_enough and self.reference:
            rows, whole = self.reference, np.ones(len(self.reference), bool)
        if whole.sum() < FEWEST_ROWS / 2 or not (rows.scale or rows.has_labels()):
            return None
        logits = rows.calibrated(whole) if rows.scale else None
        model = rows.fit(list(rows.codes), logits, whole)
        return Healthy(rows, whole, model, model.predict(rows) if logits is None else logits)

    @cached_property
    def logits(self) -> Floats:
        return (
            self.healthy.logits if self.healthy and self.healthy.rows is self.run else self.run.calibrated()
        )

    @property
    def is_measured(self) -> bool:
        """Say whether labels or probabilities give the scale, so that the estimate is one of AUC."""
        return self.run.has_labels() or (self.run.scale is not None and self.run.scale.link is not None)

    @cached_property
    def _rest(self) -> Floats:
        """Give what the other columns say about the affected rows."""
        assert self.healthy is not None
        model, whole = self.healthy.model, ~self.place
        predicted = model.predict(self.run)
        # The reference's model may sit higher or lower than this one.
        offset = (self.logits - predicted)[whole].mean() if whole.sum() >= FEWEST_ROWS else 0.0
        return (predicted + offset - model.effect(self.field)[self.run.codes[self.field]])[self.affected]

    def estimate(self) -> tuple[float, float]:
        """Give the AUC lost overall and within the place, if labels follow the mended score."""
        if self.healthy is None:
            return 0.0, 0.0
        mended = self.logits.copy()
        mended[self.affected] = self._unscaled() if self.kind in OF_EVERY_VALUE else self._refilled()
        positive, scores = chances(mended), self.run.table[SCORE]

        def loss(rows: Bools | slice) -> float:
            classes = positive[rows], 1 - positive[rows]
            # Scores that were cut off or tied lose AUC with or without the fault.
            before = max(auc_of(scores[rows], *classes), auc_of(self.logits[rows], *classes))
            return max(auc_of(mended[rows], *classes) - before, 0.0)

        return loss(slice(None)), loss(self.place)

    def _fitted(self, *inputs: Floats) -> Floats | None:
        """Give the affected rows' log-odds as their own labels show them."""
        run, labelled = self.run, self.run.is_labelled[self.affected]
        if not run.has_labels(self.affected):
            return None
        kept = self.affected & run.is_labelled
        fitted = logistic_fit([x[labelled] for x in inputs], run.labels[kept], run.weights[kept])
        design = np.column_stack([np.ones(len(labelled)), *inputs])
        return np.asarray(design @ np.linalg.lstsq(design[labelled], fitted, rcond=None)[0])

    def _refilled(self) -> Floats:
        """The true values are gone, so deal out the effects of the values that went missing."""
        healthy, field = self.healthy, self.field
        assert healthy is not None
        found = self.run.counts(field, self.place & ~self.affected) / self.place.sum()
        missing = np.maximum(self.usual_bins / self.usual_bins.sum() - found, 0)
        codes = healthy.rows.codes[field][healthy.among]
        weights = share(missing, healthy.rows.counts(field, healthy.among))[codes]
        logits = self.logits[self.affected]
        if not weights.any():
            return logits
        effects = healthy.model.effect(field)[codes]
        rest = healthy.logits[healthy.among] - effects
        (variance, shared), (_, _) = np.cov(rest, effects, aweights=weights, bias=True)
        slope, mean = shared / max(variance, 1e-9), float(np.average(effects, weights=weights))
        lost = effects - mean - slope * (rest - np.average(rest, weights=weights))
        levels = (np.arange(len(logits)) * _GOLDEN + 0.5) % 1  # even, and unrelated to the rows' values
        order = lost.argsort()
        dealt = lost[order][np.cumsum(weights[order]).searchsorted(levels * weights.sum() * (1 - 1e-9))]
        if self.kind == "respelt" and dealt.any():
            dealt *= np.sqrt(max(1 - self._still_read() / max(dealt.var(), 1e-12), 0))
        fitted = self._fitted(logits)
        if fitted is None:
            centre = self._rest.mean() + mean if healthy.rows.scale else logits.mean()
            fitted = centre + max(1 + slope, 0.1) * (logits - logits.mean())
        # Knowing more spreads the log-odds without changing the rate.
        spread = fitted * np.sqrt(1 + 0.35 * dealt.var() * min(4 * _mean_slope(fitted), 1)) + dealt
        for _ in range(4):
            spread += (chances(fitted).mean() - chances(spread).mean()) / max(_mean_slope(spread), 1e-3)
        return np.asarray(spread)

    def _still_read(self) -> float:
        """Give the score's variance that follows the new spellings, which the model may know after all."""
        codes = encode(self.run.table[self.field]).values[self.affected] + 1
        residuals = _residuals(self.logits[self.affected], self._rest)[1]
        rows = np.bincount(codes)
        between = share(np.bincount(codes, residuals) ** 2, rows).sum()
        return max(float(between - np.count_nonzero(rows) * residuals.var()), 0) / len(codes)

    def _unscaled(self) -> Floats:
        """The order of the values survives, so each is taken back to the bin of its rank."""
        healthy, bins = self.healthy, self.run.bins[self.field]
        assert healthy is not None
        numbers = numbers_of(self.run.table[self.field])
        known = self.place & ~np.isnan(numbers)
        ranks = placements(numbers[known], np.ones(known.sum()))[self.affected[known]]
        ranks = 1 - ranks if self.kind == "reversed" else ranks
        usual = np.cumsum(self.usual_bins[: bins.other])
        effects = healthy.model.effect(self.field)[usual.searchsorted(ranks * usual[-1])]
        logits = self.logits[self.affected]
        (on_rest, on_column), residuals = _residuals(self.run.logits[self.affected], self._rest, effects)
        has_labels = self.run.has_labels(self.affected)
        is_read_rightly = on_rest > 0 and _READ_RIGHTLY[0] < on_column / on_rest < _READ_RIGHTLY[1]
        if is_read_rightly and (self.kind == "rescaled" or not has_labels):
            return logits
        if has_labels:
            inputs = [self._correction(ranks)] if self.kind != "rescaled" else []
            inputs += [self._rest, effects] * (self.kind != "recoded")
            fitted = self._fitted(logits, *inputs)
            return logits if fitted is None else fitted
        unexplained = (healthy.logits - healthy.model.predict(healthy.rows))[healthy.among].std()
        return np.asarray(self._rest + effects + residuals * min(unexplained / max(residuals.std(), 1e-9), 1))

    def _correction(self, ranks: Floats) -> Floats:
        """Give what the affected rows' labels would add to the score in each band of the column."""
        run, bands = self.run, (ranks * 2 * BINS).astype(np.intp)
        labelled, kept = run.is_labelled[self.affected], self.affected & run.is_labelled
        model = Additive.of_labels([bands[labelled]], run.labels[kept], run.weights[kept], self.logits[kept])
        return model.predict([bands])

    def shows_true_values(self, code: int, compared: Bools) -> bool | None:
        """Say whether rows that pile up at a common value are what it says. Give None if nothing can tell.

        Had the population moved, the other columns and the labels would look as that value's rows do
        among the `compared` ones.
        """
        usual = self.reference or self.run
        among = compared[: len(usual)]
        held = among & (usual.codes[self.field] == code)
        if min(held.sum(), (among & ~held).sum()) < 30:
            return False
        piled = self.place & (self.run.codes[self.field] == code)
        # Of the piled rows, this share would hold the value anyway.
        anyway = min(held.sum() / among.sum() * self.place.sum() / piled.sum(), 1)
        along, length, noise = 0.0, 0.0, 0.0
        for field in usual.codes.keys() - {self.field}:
            of_held, of_others, found = (
                counts / counts.sum()
                for counts in (
                    usual.counts(field, held),
                    usual.counts(field, among & ~held),
                    self.run.counts(field, piled),
                )
            )
            apart, base = of_held - of_others, (of_held + of_others) / 2 + 0.01
            chance = (np.count_nonzero(of_held + of_others) - 1) * (
                1 / held.sum() + 1 / (among & ~held).sum()
            )
            if (distance := dot(apart, apart / base)) > 4 * chance:
                along, length = along + dot(found - of_others, apart / base), length + distance
                noise += distance / piled.sum()
        if length * (1 - anyway) > 6 * np.sqrt(noise):
            return along / length > (1 + anyway) / 2
        return self._labels_agree(code, piled, anyway)

    def _labels_agree(self, code: int, piled: Bools, anyway: float) -> bool | None:
        run = self.run
        if self.healthy is None or not run.has_labels(piled):
            return None
        if self.healthy.rows is not run and not (run.scale and run.scale.link):
            return None
        effects = self.healthy.model.effect(self.field)[: len(self.usual_bins)]
        others = np.where(np.arange(len(effects)) == code, 0, self.usual_bins)
        miss = (1 - anyway) * (effects[code] - np.average(effects, weights=others + 1e-9))
        kept = piled & run.is_labelled
        predicted = chances((self.logits if self.healthy.rows is run else run.logits)[kept])
        information = float((predicted * (1 - predicted)).sum())
        if abs(miss) * np.sqrt(information) < 4:
            return None
        return bool((predicted - run.labels[kept]).sum() / information / miss < 0.5)


def _mean_slope(logits: Floats) -> float:
    predicted = chances(logits)
    return float((predicted * (1 - predicted)).mean())


def _residuals(values: Floats, *inputs: Floats) -> tuple[Floats, Floats]:
    """Give the slopes of a least-squares fit, and what it leaves."""
    design = np.column_stack([x - x.mean() for x in inputs])
    slopes = np.linalg.lstsq(design, values - values.mean(), rcond=None)[0]
    return slopes, values - values.mean() - design @ slopes
