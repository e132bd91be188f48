"""What the columns tell about the label: too much, only in training, or more than the score knows."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.table import SCORE, Field, fields_of
from diagnose.facts.base import Missing
from diagnose.facts.features import Leak, TrainOnly, Unused
from diagnose.measure.context import TOO_FEW
from diagnose.measure.features.rows import BinnedRows, bin_figures, psi
from diagnose.stats import uncertainty
from diagnose.stats.additive import (
    Additive,
    as_counts,
    auc_influences,
    auc_of,
    chances,
    logistic_fit,
    shrunk,
)
from diagnose.stats.arrays import Floats, Ints, dot, share
from diagnose.stats.ids import encode
from diagnose.stats.uncertainty import ALPHA, Variance

FOLDS = 5
FOLLOWED = 0.03  # the weight in the score from which the model plainly reads a column
STANDS_OUT = 0.75  # an AUC alone from which it is worth asking what the model would do without the column
OUTCOME_AUC = 0.87  # a column this telling, which the score ignores, was recorded with the label
_CERTAIN = 0.98
_TRIED, _JOINED = 3, 20
_FEWEST_IN_A_BIN = 20


class Signal:
    """The labelled rows, in folds, so that whatever is fitted is judged on other rows."""

    def __init__(self, rows: BinnedRows) -> None:
        self.rows = rows.where(rows.is_labelled)
        self.positives, self.negatives = self.rows.by_class
        self._alone: dict[Field, Estimate] = {}

    @cached_property
    def clusters(self) -> Ints:
        """Number each row's group in the order of the sample, or else the row itself."""
        groups, rows = fields_of(self.rows.table, "group"), np.arange(len(self.rows))
        if not groups:
            return rows
        codes = encode(self.rows.table[groups[0]]).values
        _, firsts, places = np.unique(np.where(codes < 0, -1 - rows, codes), True, True)
        return np.asarray(firsts.argsort().argsort()[places]) if len(firsts) >= 10 * FOLDS else rows

    @cached_property
    def folds(self) -> Ints:
        """Whole periods are held out where there are enough, since what one day teaches may not last."""
        starts, periods = self.rows.periods(2 * FOLDS)
        return np.asarray((periods if len(starts) == 2 * FOLDS else self.clusters) % FOLDS)

    def _by_fold(self, field: Field, *values: Floats) -> list[Floats]:
        bins = self.rows.bins[field].count
        cells = self.folds * bins + self.rows.codes[field]
        return [np.bincount(cells, one, FOLDS * bins).reshape(FOLDS, bins).astype(float) for one in values]

    def alone(self, field: Field) -> Estimate:
        """Give the AUC of ranking rows by the positive rate of their bin in the other folds."""
        if field not in self._alone:
            positives, negatives = self._by_fold(field, self.positives, self.negatives)
            rates = _rates(positives.sum(axis=0) - positives, negatives.sum(axis=0) - negatives)
            pairs = positives.sum(axis=1) * negatives.sum(axis=1)
            aucs = list(map(auc_of, rates, positives, negatives))
            auc = float(np.average(aucs, weights=pairs)) if pairs.any() else 0.5
            self._alone[field] = uncertainty.proportion(auc, self._variance(auc), len(self.rows))
        return self._alone[field]

    @cached_property
    def _class_sizes(self) -> list[float]:
        return [float(weights.sum()) ** 2 / dot(weights, weights) for weights in self.rows.by_class]

    def _variance(self, auc: float) -> Variance:
        """Hanley and McNeil's formula, in Newcombe's symmetric form."""
        first, second = self._class_sizes
        pairs = 1 + ((first + second) / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
        return Variance(auc * (1 - auc) * pairs / (first * second), clusters=len(self.rows))

    def rates(self, field: Field) -> Floats:
        return _rates(*(self.rows.sums(field, weights) for weights in self.rows.by_class))

    def certain_share(self, field: Field, sudden: bool = False) -> float:
        """Give the share of the rarer class that lies in bins with next to none of the other."""
        rarer, other = sorted((self.rows.sums(field, weights) for weights in self.rows.by_class), key=np.sum)
        is_certain = (rarer >= _CERTAIN * (rarer + other)) & (self.rows.counts(field) >= _FEWEST_IN_A_BIN)
        # An honest measurement, such as a delay at departure, grows certain by degrees.
        likely = ~is_certain & (rarer / rarer.sum() > 2 * other / other.sum())
        if sudden and rarer[likely].sum() > rarer[is_certain].sum() / 4:
            return 0.0
        return float(rarer[is_certain].sum() / rarer.sum())

    def auc(self, scores: Floats) -> float:
        return auc_of(scores, self.positives, self.negatives)

    @cached_property
    def _of_score(self) -> tuple[float, Floats]:
        return auc_influences(self.rows.table[SCORE], self.positives, self.negatives)

    @cached_property
    def offset(self) -> Floats:
        return self.rows.calibrated()

    def _gain(self, steps: Floats, alpha: float = ALPHA) -> Estimate:
        """Give the AUC that these held-out steps add to the score."""
        rows, (before, influences_before) = self.rows, self._of_score
        if not steps.any():
            return Estimate(0.0, 0.0, 0.0, 0.0)
        mended = logistic_fit([self.offset, steps], rows.labels, rows.weights)
        # A step that works backwards was learnt from noise, and must not be turned round.
        mended = mended if np.cov(mended - self.offset, steps)[0, 1] > 0 else self.offset + steps
        after, influences = auc_influences(mended, self.positives, self.negatives)
        by_cluster = np.asarray(np.bincount(self.clusters, influences - influences_before), np.float64)
        return uncertainty.symmetric(after - before, Variance.of(by_cluster, len(by_cluster)), alpha)

    def _held_out(self, fields: Sequence[Field], offset: Floats | None) -> Floats:
        """Predict each row by an additive model of the other folds."""
        rows, predicted = self.rows, np.zeros(len(self.rows))
        # On many rows, two halves do as well as five folds.
        folds = self.folds % 2 if len(rows) > 20_000 else self.folds
        for fold in np.unique(folds):
            fitted, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            codes = [rows.codes[field][fitted].astype(np.intp) for field in fields]
            start = None if offset is None else offset[fitted]
            model = Additive.of_labels(codes, rows.labels[fitted], rows.weights[fitted], start)
            predicted[held] = model.predict([rows.codes[field][held] for field in fields]) - model.constant
        return predicted

    def _strongest(self, fields: Collection[Field]) -> list[Field]:
        return sorted(fields, key=lambda field: -self.alone(field).value)

    def leak(self, fields: Collection[Field], weights: Mapping[Field, float]) -> Leak | Missing:
        """A column that outranks the score is no input of the model, or the model would rank as well."""
        auc = self._of_score[0]
        inputs = self._strongest([field for field in fields if self.alone(field).value < auc + 0.02])
        if not (followed := [field for field in inputs if weights[field] >= FOLLOWED]):
            return TOO_FEW
        certain = {field: self.certain_share(field, sudden=True) for field in followed}
        top = max(followed, key=lambda field: max(self.alone(field).value, 0.5 + 1.25 * certain[field]))
        alone, others = self.alone(top), [field for field in inputs if field != top]
        is_pair = len(others) > 2 and self.alone(others[0]).value >= OUTCOME_AUC
        blamed, others = [top, *others[:is_pair]], others[is_pair:]
        blank = self.rows.codes[top] == self.rows.bins[top].blank
        stands_out = alone.value >= STANDS_OUT or certain[top] > 0
        return Leak(
            columns=tuple(field.name for field in blamed),
            auc=alone,
            by_blank=abs(self.auc(blank.astype(float)) - 0.5) > 0.9 * abs(alone.value - 0.5),
            certain_share=certain[top],
            next_column=others[0].name if others else "",
            next_auc=self.alone(others[0]).value if others else TOO_FEW,
            next_certain_share=max(map(self.certain_share, others), default=1.0),
            auc_without=min(self._auc_without(blamed, others), auc) if stands_out else TOO_FEW,
        )

    def _auc_without(self, blamed: Sequence[Field], others: Sequence[Field]) -> float:
        """Take the better of a model of the other columns, and the score within the blamed one's values."""
        refitted = self.auc(self._held_out(others[:_JOINED], None)) if others else 0.5
        bins = self.rows.bins[blamed[0]]
        if len(blamed) > 1 or bins.lows[:1] != bins.highs[:1]:  # the score still follows it within a band
            return max(refitted, 0.5)
        codes, scores = self.rows.codes[blamed[0]], self.rows.table[SCORE]
        exact = [code for code in range(bins.count) if bins.lows[code:][:1] == bins.highs[code:][:1]]
        parts = [
            (scores[rows], self.positives[rows], self.negatives[rows]) for rows in (codes == c for c in exact)
        ]
        pairs = [
            min(np.count_nonzero(positives), np.count_nonzero(negatives)) for _, positives, negatives in parts
        ]
        within = np.average([auc_of(*part) for part in parts], weights=pairs) if sum(pairs) >= 50 else 0.5
        return max(refitted, float(within))

    def train_only(
        self, training: "Signal", fields: Collection[Field], weights: Mapping[Field, float]
    ) -> tuple[TrainOnly, ...]:
        gaps = {field: self.gap_to(training, field) for field in fields if weights[field] >= FOLLOWED}
        found = []
        for field in sorted(gaps, key=lambda field: -gaps[field].value)[:_TRIED]:
            before, gap = training.alone(field).value, gaps[field]
            counts = training.rows.counts(field), self.rows.counts(field)
            cost = 0.0
            if gap.low is not None and gap.low > 0.02:
                others = self._strongest([other for other in fields if other != field])[:_JOINED]
                cost = max(self._gain(self._held_out([field, *others], self.offset)).value, 0.0)
            shown = np.minimum(*counts) >= _FEWEST_IN_A_BIN
            bins = bin_figures(self.rows.bins[field], training.rates(field), self.rates(field), shown)
            now = self._best_alone(field, training.rates(field))
            kept = (now - 0.5) / max(before - 0.5, 1e-6)
            found.append(
                TrainOnly(
                    field.name,
                    before,
                    now,
                    gap,
                    kept,
                    psi(*counts),
                    weights[field],
                    cost,
                    bins,
                )
            )
        return tuple(found)

    def gap_to(self, training: "Signal", field: Field) -> Estimate:
        """Give how much better a column would rank these rows if its bins kept their training rates."""
        rates, sums = (
            training.rates(field),
            [self.rows.sums(field, weights) for weights in self.rows.by_class],
        )
        # A narrower population lowers a column's AUC too, so take the lower of the two readings.
        rows = sums[0] + sums[1]
        odds = rates / (1 - rates) * (sums[0].sum() / sums[1].sum()) / (rates @ rows / ((1 - rates) @ rows))
        before = min(training.alone(field).value, auc_of(rates, rows * odds / (1 + odds), rows / (1 + odds)))
        now = self._best_alone(field, rates)
        variance = uncertainty.independent([training._variance(before), self._variance(now)])
        return uncertainty.symmetric(before - now, variance, ALPHA / len(self.rows.codes))

    def _best_alone(self, field: Field, rates: Floats) -> float:
        sums = (self.rows.sums(field, weights) for weights in self.rows.by_class)
        return max(auc_of(rates, *sums), self.alone(field).value)

    def unused(self, fields: Collection[Field], weights: Mapping[Field, float]) -> Unused | Missing:
        """Take one held-out Newton step from the score in each column, and try the best in earnest."""
        rows, predicted = self.rows, chances(self.offset)
        counts = as_counts(rows.weights, rows.labels)
        gradients, information = counts * (rows.labels - predicted), counts * predicted * (1 - predicted)

        def promise(field: Field) -> float:
            by_fold = self._by_fold(field, gradients, information)
            steps = shrunk(*(sums.sum(axis=0) - sums for sums in by_fold))
            return float((steps * by_fold[0] - steps**2 * by_fold[1] / 2).sum())

        promises = {field: promise(field) for field in fields if not self._is_outcome(field)}
        if not (best := sorted(promises, key=lambda field: -promises[field])):
            return TOO_FEW
        useful = [field for field in best if promises[field] > 1][:_JOINED]
        alpha = ALPHA / math.sqrt(len(best))
        tried = [field for field in useful[:_TRIED] if promises[field] > promises[best[0]] / 2] or best[:1]
        gains = {field: self._gain(self._held_out([field], self.offset), alpha) for field in tried}
        top, *rivals = sorted(gains, key=lambda field: -gains[field].value)
        rivals = [field for field in rivals if gains[field].value > 0.7 * gains[top].value]
        joint = self._gain(self._held_out(useful, self.offset)) if len(useful) > 1 else gains[top]
        expected = share(rows.sums(top, rows.weights * predicted), rows.sums(top, rows.weights))
        return Unused(
            columns=tuple(field.name for field in (top, *rivals)),
            gain=gains[top],
            weight=weights[top],
            joint_gain=max(joint, gains[top], key=lambda gain: gain.value),
            bins=bin_figures(rows.bins[top], expected, self.rates(top), rows.counts(top) >= _FEWEST_IN_A_BIN),
        )

    def _is_outcome(self, field: Field) -> bool:
        """Watch time beside a click tells the label, and no model could have used it."""
        return self.alone(field).value >= OUTCOME_AUC or self.certain_share(field) >= 0.1


def _rates(positives: Floats, negatives: Floats) -> Floats:
    """One row at the overall rate keeps an empty bin in the middle."""
    rows = positives + negatives
    overall = share(positives.sum(axis=-1, keepdims=True), rows.sum(axis=-1, keepdims=True))
    return np.asarray((positives + overall) / (rows + 1))
