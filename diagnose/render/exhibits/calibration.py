"""Evidence on calibration: the reliability curve, before and after correcting for down-sampling."""

from collections.abc import Sequence

from diagnose.facts import Facts
from diagnose.facts.scores import ReliabilityBin
from diagnose.render.blocks import Block, Exhibit, Plot, Style, Trace, figures
from diagnose.render.scale import Axis
from diagnose.wording.catalogue import Wording

# Rare positives crowd into a corner of a linear plot, so a wide range of low rates gets log axes.
WIDE_RANGE, LOW_RATE = 20, 0.1
DEEPEST = 1e-4  # of the highest rate: where a log axis stops


def calibration(facts: Facts, say: Wording) -> Exhibit | None:
    saved, corrected = facts.calibration, facts.correction
    if not saved:
        return None
    details = figures(
        say,
        "calibration",
        predicted=(saved.predicted_rate, "rate"),
        observed=(saved.observed_rate, "rate"),
        ratio=(saved.ratio, "auc"),
        ece=(saved.ece.value, "number"),
        equal_mass_ece=(saved.equal_mass_ece, "number"),
        noise_ece=(saved.noise_ece, "number"),
        recalibrated_ece=(saved.recalibrated_ece, "number"),
        log_loss=(saved.log_loss, "number"),
        brier=(saved.brier, "number"),
    )
    series = [_curve(say("calibration.saved"), "main", saved.reliability)]
    more: list[Block] = []
    if corrected:
        name = say("calibration.corrected", rate=corrected.keep_rate)
        series.append(_curve(name, "second", corrected.reliability))
        after = figures(
            say,
            "correction",
            keep_rate=(corrected.keep_rate, "number"),
            predicted=(corrected.predicted_rate, "rate"),
            ratio=(corrected.ratio, "auc"),
            ece=(corrected.ece, "number"),
            equal_mass_ece=(corrected.equal_mass_ece, "number"),
        )
        more.append(after)
    caption = say("calibration.caption", predicted=saved.predicted_rate, observed=saved.observed_rate)
    return Exhibit(caption, [_reliability(series, saved.observed_rate, say), details], more, heading="core")


def _curve(name: str, style: Style, bins: Sequence[ReliabilityBin]) -> Trace:
    line = [(one.predicted, one.observed.value) for one in bins]
    return Trace(name, style, lines=[line], dots=[(one.predicted, one.observed) for one in bins])


def _reliability(series: list[Trace], observed_rate: float, say: Wording) -> Plot:
    """Both axes cover the same range, so the line of perfect calibration is the diagonal."""
    centres = [rate for one in series for x, y in one.dots for rate in (x, y.value)]
    highest = max((rate for one in series for point in one.points() for rate in point), default=1) or 1
    lowest = max(min((rate for rate in centres if rate > 0), default=highest), DEEPEST * highest)
    log = observed_rate < LOW_RATE and highest > WIDE_RANGE * lowest
    low = lowest / 2 if log else 0
    x, y = (
        Axis(say(f"calibration.{name}"), percent=True, log=log, span=(low, min(1.05 * highest, 1)))
        for name in ("x", "y")
    )
    diagonal = Trace(say("calibration.perfect"), "guide", lines=[[(low, low), (highest, highest)]])
    notes = [say("calibration.note")]
    if log:
        notes.append(say("calibration.log_floor" if min(centres) < low else "calibration.log"))
    return Plot(say("calibration.chart"), x, y, [*series, diagonal], say("marks.sentences").join(notes))
