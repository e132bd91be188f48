"""Find columns that broke: against the training rows or the baseline's, or in a period or a segment."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from diagnose.datatypes.table import SCORE, Field
from diagnose.facts.base import Condition, Missing, Reason
from diagnose.facts.features import OF_EVERY_VALUE, FeatureFault, Reference
from diagnose.measure.bins import BINS, may_show
from diagnose.measure.context import TOO_FEW
from diagnose.measure.features.harm import Harm
from diagnose.measure.features.places import (
    Segment,
    find_period,
    find_segments,
    oddest_stretch,
    segment_columns,
)
from diagnose.measure.features.rows import BinnedRows, bin_figures
from diagnose.measure.features.symptoms import Symptom, Values, find_symptom
from diagnose.stats.additive import auc_influences, auc_of
from diagnose.stats.arrays import Bools, Floats, Ints, dot, share

SEARCHED_PERIODS, SHOWN_PERIODS = 48, 24
MOST_PLACED, MOST_COSTED = 24, 6  # columns
_WANDERS = 0.25  # a column whose bins move this much in most periods follows the clock


@dataclass(frozen=True)
class Suspect:
    field: Field
    symptom: Symptom
    values: Values
    usual: Bools  # among the reference's rows and the run's, laid end to end
    place: Bools  # among the run's rows
    segment: Segment | None
    period: tuple[int, int] | None
    reference: Reference

    @property
    def looks_so(self) -> Bools:
        return np.asarray(self.symptom.marks[self.values.codes[-len(self.place) :]])

    @property
    def affected(self) -> Bools:
        return self.place & self.looks_so


@dataclass(frozen=True)
class FaultSearch:
    """Both sides are plain random samples, so rows are simply counted."""

    run: BinnedRows
    reference: BinnedRows | None
    reference_name: Literal["training", "baseline", ""]
    all_rows: int
    weights: Mapping[Field, float]  # in the score

    def faults(self) -> list[tuple[FeatureFault, Bools]] | Missing:
        """Give each fault with the rows that it touches, the most harmful first."""
        if not (self.reference or self.run.hours is not None or (self._segments and self.run.has_labels())):
            return Missing(Reason.NO_TRAINING_ROWS)
        changes = {field: list(self._changes(field)) for field in self.run.codes}
        changed = sorted(
            (field for field in changes if changes[field]), key=lambda f: -max(size for size, _ in changes[f])
        )
        suspects = []
        for field in changed[:MOST_PLACED]:
            placed = [suspect for _, bins in changes[field] if (suspect := self._place(field, bins))]
            suspects += sorted(placed, key=lambda suspect: -self._excess(suspect))[:1]
        suspects += self._reversed({suspect.field for suspect in suspects})
        suspects += self._in_segments_alone({suspect.field for suspect in suspects})
        if len(suspects) > MOST_COSTED:
            suspects.sort(key=lambda suspect: -self._excess(suspect) * self._importance[suspect.field])
        found = [(fault, s.affected) for s in suspects[:MOST_COSTED] if (fault := self._judge(s))]
        return sorted(found, key=lambda pair: -max(pair[0].harm, pair[0].local_harm / 6))

    @cached_property
    def _segments(self) -> list[Field]:
        return segment_columns(self.run)

    @cached_property
    def _periods(self) -> Ints:
        return self.run.periods(SEARCHED_PERIODS)[1]

    @cached_property
    def _importance(self) -> Mapping[Field, float]:
        """A column that is broken in every row has no weight in the score, so ask the reference too."""
        rows, weights = self.reference, dict(self.weights)
        if rows and (rows.scale or rows.has_labels()):
            model = rows.fit(list(rows.codes), rows.logits if rows.scale else None)
            variance = max(model.predict(rows).var(), 1e-12)
            for field in rows.codes:
                weights[field] = max(weights[field], model.effect(field)[rows.codes[field]].var() / variance)
        return weights

    def _reference_of(self, field: Field) -> BinnedRows | None:
        return self.reference if self.reference and field in self.reference.codes else None

    def _changes(self, field: Field) -> Iterator[tuple[float, Bools]]:
        """List the sets of bins that clearly gained rows, each with the share that it gained."""
        counts, sides = self.run.counts(field), []
        if reference := self._reference_of(field):
            sides.append((reference.counts(field), counts))
        if self.run.hours is not None:
            by_period = self.run.by_period(field, self._periods)
            first, after, statistic = oddest_stretch(by_period)
            inside = by_period[first:after].sum(axis=0)
            if statistic > 30 + 3 * np.count_nonzero(counts):
                sides += [(counts - inside, inside), (inside, counts - inside)]
        for usual, found in sides:
            rises = found / found.sum() - usual / usual.sum()
            noise = np.sqrt((usual + found + 1) / (usual.sum() * found.sum()))
            risen = (rises > 3 * noise) & (rises > 0.25 * rises.max())
            if risen.any() and rises[risen].sum() > 0.015:
                yield float(rises[risen].sum() * found.sum() / counts.sum()), risen

    def _place(self, field: Field, risen: Bools) -> Suspect | None:
        """Find when and where the bins gained rows, and then what is wrong with the values there."""
        run, reference = self.run, self._reference_of(field)
        marked, everywhere = risen[run.codes[field]], np.ones(len(run), bool)
        usual_marked = risen[reference.codes[field]] if reference else marked
        values = Values.of(
            [rows.table[field] for rows in (reference, run) if rows], run.bins[field].is_numeric
        )

        def look(segment: Segment | None, inside: bool = True) -> Suspect | None:
            held = everywhere if segment is None else segment.holds(run) == inside
            usual = np.ones(len(reference or ()), bool)
            if reference and segment and segment.field in reference.codes:
                usual = segment.holds(reference) == inside
                usual = usual if usual.sum() >= 100 else np.ones(len(reference), bool)
            period, during = self._period(held, marked, usual_marked[usual] if reference else None)
            if not (reference or period):
                return None
            usual = np.concatenate([usual, held & ~during & (reference is None)])
            place = held & during
            found = np.concatenate([np.zeros(len(reference or ()), bool), place])
            symptom = find_symptom(values, values.counts(usual), values.counts(found))
            if symptom is None or (not reference and self._came_first(symptom, period, place, held)):
                return None
            name: Reference = self.reference_name if reference and self.reference_name else "periods"
            return Suspect(field, symptom, values, usual, place, segment, period, name)

        whole = look(None)
        during = self._period(everywhere, marked, usual_marked if reference else None)[1]
        others = [other for other in self._segments if other != field]
        if reference:
            usual_side = reference, np.ones(len(reference), bool), usual_marked
            others = [other for other in others if other in reference.codes]
            # Some segment column may be saved with the run's rows alone.
            apart = [other for other in self._segments if other != field and other not in others]
        else:
            usual_side, apart = (run, ~during, marked), []
        segments = [*find_segments(others, (run, during, marked), usual_side)]
        if apart and whole:
            segments += find_segments(apart, (run, during, marked), (run, ~everywhere, marked))
        for segment in segments[:2]:
            if (within := look(segment)) and not (
                whole and self._is_also(whole, look(segment, inside=False))
            ):
                return within
        return whole

    @staticmethod
    def _is_also(whole: Suspect, outside: Suspect | None) -> bool:
        """Clipping gathers where values are high, and is still done everywhere."""
        return whole.symptom.kind == "clipped" or (
            outside is not None and outside.symptom.kind == whole.symptom.kind
        )

    def _period(
        self, held: Bools, marked: Bools, usual_marked: Bools | None
    ) -> tuple[tuple[int, int] | None, Bools]:
        hours, rate = self.run.hours, None if usual_marked is None else float(usual_marked.mean())
        if hours is None or not held.any() or not (period := find_period(hours[held], marked[held], rate)):
            return None, np.ones(len(held), bool)
        return period, (hours >= period[0]) & (hours <= period[1])

    def _came_first(
        self, symptom: Symptom, period: tuple[int, int] | None, place: Bools, held: Bools
    ) -> bool:
        """With no reference, the earlier rows show how a column should look, unless they are a few blanks."""
        assert self.run.hours is not None and period is not None
        if period[0] > self.run.hours[held].min():
            return False
        return symptom.kind in (*OF_EVERY_VALUE, "respelt") or bool(place.sum() > held.sum() / 2)

    def _excess(self, suspect: Suspect) -> float:
        """Give the rows that the fault explains, less those that its place takes in for nothing."""
        usual = 0 if suspect.symptom.kind in OF_EVERY_VALUE else self._usual_share(suspect)
        rise = suspect.affected.sum() / suspect.place.sum() - usual
        return float(rise**2 * suspect.place.sum() / len(self.run))

    @staticmethod
    def _usual_share(suspect: Suspect) -> float:
        return float(suspect.symptom.marks[suspect.values.codes[suspect.usual]].mean())

    def _reversed(self, settled: set[Field]) -> Iterator[Suspect]:
        """A symmetric column keeps its shape when it is turned round, so only the labels show it."""
        run, reference = self.run, self.reference
        if not (reference and self.reference_name and reference.has_labels() and run.has_labels()):
            return
        for field in reference.codes:
            if field in settled or self.weights[field] < 0.02 or not run.bins[field].is_numeric:
                continue
            usual, found = ([rows.sums(field, side) for side in rows.by_class] for rows in (reference, run))
            rates = share(usual[0], usual[0] + usual[1])
            lead, noise = auc_of(rates, *usual) - 0.5, min(map(np.count_nonzero, run.by_class)) ** -0.5
            if 0.5 - auc_of(rates, *found) > max(0.6 * lead, 0.03, 1.5 * noise):
                values = Values.of([reference.table[field], run.table[field]], is_numeric=True)
                is_usual = np.arange(len(values.codes)) < len(reference)
                symptom, place = Symptom("reversed", values.is_number), np.ones(len(run), bool)
                yield Suspect(field, symptom, values, is_usual, place, None, None, self.reference_name)

    def _in_segments_alone(self, settled: set[Field]) -> Iterator[Suspect]:
        """With no reference, a segment may always have lacked a column. Its labels must tell."""
        run = self.run
        followed = [
            f for f in run.codes if f not in settled and self.weights[f] > 0.05 and not self._reference_of(f)
        ]
        for field in followed if run.has_labels() else ():
            counts, bins = run.counts(field), run.bins[field]
            is_rich = np.count_nonzero(counts) > BINS / 2
            piles = [code for code in range(bins.other) if is_rich and bins.is_numeric and bins.shown[code]]
            for code in [bins.blank, *sorted(piles, key=lambda code: -counts[code])[:1]]:
                if not 0.03 < counts[code] / len(run) < 0.65:
                    continue
                marked, everywhere = run.codes[field] == code, np.ones(len(run), bool)
                others = [other for other in self._segments if other != field]
                for segment in find_segments(others, (run, everywhere, marked), (run, ~everywhere, marked)):
                    place, values = segment.holds(run), Values.of([run.table[field]], bins.is_numeric)
                    symptom = find_symptom(values, values.counts(~place), values.counts(place))
                    if symptom and marked[place].mean() > 0.9 and self._ranks_worse(place):
                        yield Suspect(field, symptom, values, ~place, place, segment, None, "segments")
                    break

    def _ranks_worse(self, place: Bools) -> bool:
        if not (self.run.has_labels(place) and self.run.has_labels(~place)):
            return False
        (inside, first), (outside, second) = (
            auc_influences(self.run.table[SCORE][rows], *(weights[rows] for weights in self.run.by_class))
            for rows in (place, ~place)
        )
        return bool(outside - inside > max(0.02, 3 * np.sqrt(dot(first, first) + dot(second, second))))

    def _follows_the_clock(self, field: Field) -> bool:
        """The weekday or a market rate is constant for a while, and then another constant."""
        for rows in (self.run, self._reference_of(field)):
            if rows and rows.hours is not None:
                counts = rows.by_period(field, rows.periods(SEARCHED_PERIODS)[1])
                if len(counts) > 3 and np.median(_distances(counts)) > _WANDERS:
                    return True
        return False

    def _judge(self, suspect: Suspect) -> FeatureFault | None:
        run, field, symptom, place = self.run, suspect.field, suspect.symptom, suspect.place
        reference, affected, bins = self._reference_of(field), suspect.affected, run.bins[field]
        codes = np.concatenate([rows.codes[field] for rows in (reference, run) if rows])
        usual_bins = np.bincount(codes[suspect.usual], minlength=bins.count).astype(np.float64)
        usual_share = self._usual_share(suspect)
        if symptom.kind != "blank" and self._follows_the_clock(field):
            return None
        harm = Harm(run, reference, field, symptom.kind, place, affected, usual_bins)
        if symptom.kind in ("blank", "constant") and usual_share > 0.02:
            is_true = harm.shows_true_values(int(run.codes[field][affected][0]), suspect.usual)
            # A filter may leave one of a few values everywhere, and hardly in one place alone.
            is_odd = np.count_nonzero(usual_bins) > BINS / 2 or bool(suspect.segment or suspect.period)
            is_plain = symptom.kind == "blank" or (is_odd and affected[place].mean() > 0.98)
            if is_true or (is_true is None and not is_plain):
                return None
        lost, lost_within = harm.estimate()
        segment, where = suspect.segment, list[Condition]()
        if segment:
            where += filter(None, map(run.bins[segment.field].condition, segment.codes))
        start, end = "", ""
        if suspect.period and run.hours is not None:
            start, end = map(run.time_text, suspect.period)
        held = segment.holds(run) if segment else np.ones(len(run), bool)
        is_ongoing = not (
            suspect.period and run.hours is not None and suspect.period[1] < run.hours[held].max()
        )
        found_bins, periods = run.counts(field, place), run.periods(SHOWN_PERIODS)[1]
        looks_so = suspect.looks_so
        if symptom.kind in OF_EVERY_VALUE:
            looks_so = (found_bins / found_bins.sum() > 2 * usual_bins / usual_bins.sum())[run.codes[field]]
        is_shown = symptom.kind != "blank" and may_show(affected.mean() * self.all_rows, self.all_rows)
        return FeatureFault(
            column=field.name,
            kind=symptom.kind,
            reference=suspect.reference,
            share=float(affected[place].mean()),
            usual_share=0.0 if symptom.kind in OF_EVERY_VALUE else usual_share,
            row_share=float(affected.mean()),
            value=suspect.values.text(symptom.code) if symptom.code is not None and is_shown else "",
            factor=float(f"{symptom.factor:.2g}") if symptom.factor else TOO_FEW,
            segment_column=segment.field.name if segment else "",
            segment_values=tuple(condition.value or "" for condition in where),
            start=start,
            end="" if is_ongoing else end,
            where=(*where, *([Condition("", low=start, high=end)] if start else [])),
            harm=lost,
            local_harm=lost_within,
            cost=lost if harm.is_measured else Missing(Reason.NO_LABELS),
            bins=bin_figures(
                bins,
                usual_bins / usual_bins.sum(),
                found_bins / found_bins.sum(),
                usual_bins + found_bins > 0,
            ),
            shares=tuple(share(np.bincount(periods, looks_so & held), np.bincount(periods, held)).tolist())
            if run.hours is not None
            else (),
        )


def _distances(counts: Floats) -> Floats:
    """Give the share of each period's rows that would have to change bins to match the next period's."""
    rows = counts.sum(axis=1, keepdims=True)
    noise = np.sqrt(counts / rows**2 / np.pi).sum(axis=1)
    return np.asarray(np.abs(np.diff(counts / rows, axis=0)).sum(axis=1) / 2 - noise[1:])
