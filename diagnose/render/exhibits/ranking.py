"""Evidence on the order of all rows: ROC, scores by class, lift, pair losses and noise."""

from collections.abc import Sequence
from itertools import pairwise

from diagnose.datatypes.estimate import Estimate
from diagnose.facts import Facts
from diagnose.facts.base import Missing
from diagnose.facts.scores import Pairs, ScoreBin
from diagnose.render.blocks import (
    Block,
    Exhibit,
    Heading,
    Intervals,
    Plot,
    Point,
    Row,
    Trace,
    box,
    figures,
    table,
)
from diagnose.render.exhibits import scorecard
from diagnose.render.scale import Axis, auc_axis, band_axis, close_axis, share_axis
from diagnose.wording.catalogue import Wording, show

VISIBLE_TIE = 1e-5  # as a share of the ROC square
PAIRWISE_LOSSES = ("bpr", "pairwise_logistic", "hinge")


def roc(facts: Facts, say: Wording) -> Exhibit | None:
    ranking, ties = facts.ranking, facts.ties
    if not ranking:
        return None
    open_areas = [
        box(start.fpr, end.fpr, start.tpr, end.tpr)
        for start, end in pairwise(ranking.roc)
        if end.tied and (end.fpr - start.fpr) * (end.tpr - start.tpr) > VISIBLE_TIE
    ]
    series = [
        Trace(say("roc.curve", auc=ranking.auc.value), lines=[[(p.fpr, p.tpr) for p in ranking.roc]]),
        Trace(say("roc.open"), "second", areas=open_areas),
        Trace(say("roc.chance"), "guide", lines=[[(0, 0), (1, 1)]]),
    ]
    x, y = share_axis(say("roc.x"), to_whole=True), share_axis(say("roc.y"), to_whole=True)
    details = figures(
        say,
        "roc",
        auc=(ranking.auc, "auc"),
        ks=(ranking.ks, "auc"),
        gini=(ranking.gini, "auc"),
        average_precision=(ranking.average_precision, "auc"),
        tied=(ties.share if ties else None, "rate"),
        **_tie_figures(facts),
        **({"error_bound": (ranking.error_bound, "number")} if ranking.error_bound else {}),
    )
    caption = say("roc.caption", auc=ranking.auc.value, ks=ranking.ks, gini=ranking.gini)
    # With no groups and no KS curve, this is the run's only picture of its order.
    heading: Heading = "order" if facts.groups or say.domain == "risk" else "core"
    return Exhibit(caption, [Plot(say("roc.chart"), x, y, series), details], heading=heading)


def _tie_figures(facts: Facts) -> dict[str, tuple[float | Missing, str]]:
    ties = facts.ties
    if not ties or show(ties.auc_if_lost) == show(ties.auc_if_won):
        return {}
    return {
        "lost": (ties.auc_if_lost, "auc"),
        "won": (ties.auc_if_won, "auc"),
        "cost": (ties.auc_cost, "auc"),
    }


def scores(facts: Facts, say: Wording) -> Exhibit | None:
    scored, bins, ties = facts.scores, facts.scores.histogram, facts.ties
    if not bins:
        return None
    if facts.ranking:
        series = [
            Trace(say("scores.positives"), areas=[_steps(bins, [one.positive_share for one in bins])]),
            Trace(
                say("scores.negatives"), "second", areas=[_steps(bins, [one.negative_share for one in bins])]
            ),
        ]
    else:
        series = [Trace(say("scores.all"), areas=[_steps(bins, [one.share for one in bins])])]
    if decision := facts.decision:
        threshold = decision.threshold
        series.append(Trace(say("scores.threshold", threshold=threshold), "guide", upright=threshold))
    title, y = ("scores.by_class", "scores.y_class") if facts.ranking else ("scores.chart", "axis.row_share")
    clipped = scored.lowest < bins[0].low or scored.highest > bins[-1].high
    note = say("scores.tails") if clipped else ""
    chart = Plot(say(title), Axis(say(f"scores.{scored.kind}")), share_axis(say(y)), series, note)
    details = figures(
        say,
        "scores",
        distinct=(scored.distinct, "count"),
        lowest=(scored.lowest, "number"),
        highest=(scored.highest, "number"),
        tied_at_lowest=(ties.share_at_lowest if ties else None, "rate"),
        tied_at_highest=(ties.share_at_highest if ties else None, "rate"),
    )
    caption = say("scores.caption", n=scored.distinct, low=scored.lowest, high=scored.highest)
    if scored.precision != "full":
        caption += f" · {scored.precision}"
    return Exhibit(caption, [chart, details], heading="order")


def _steps(bins: Sequence[ScoreBin], shares: Sequence[float]) -> list[Point]:
    tops = [(x, share) for one, share in zip(bins, shares, strict=True) for x in (one.low, one.high)]
    return [(bins[0].low, 0), *tops, (bins[-1].high, 0)]


def lift(facts: Facts, say: Wording) -> Exhibit | None:
    if say.domain == "risk":
        return scorecard.bands(facts, say)
    if not facts.ranking or not (bands := facts.ranking.lift):
        return None
    rows = [
        (
            say.span(band.low, band.high),
            show(band.share, "rate"),
            show(band.rate, "rate"),
            f"{band.lift:.2f}×",
            show(band.captured, "rate"),
        )
        for band in bands
    ]
    bars = [box(index - 0.36, index + 0.36, 0, band.lift) for index, band in enumerate(bands)]
    series = [Trace(say("column.lift"), areas=bars), Trace(say("lift.average"), "guide", level=1)]
    x = band_axis(say("lift.x"), [str(index + 1) for index in range(len(bands))])
    chart = Plot(say("lift.chart"), x, Axis(say("lift.y"), floor=0), series)
    listing = table(say, "lift.table", "score_range rows positive_rate lift captured", rows)
    return Exhibit(
        say("lift.caption", share=bands[0].share, captured=bands[0].captured),
        [chart, listing],
        heading="order",
    )


def pairs(facts: Facts, say: Wording) -> Exhibit | None:
    if not (losses := facts.pairs) or (say.domain == "risk" and facts.config.loss not in PAIRWISE_LOSSES):
        return None
    shares = [
        Row(say("pairs.wrong"), losses.zero_one_loss),
        Row(say("pairs.in_margin", margin=losses.margin), losses.hinge_active_share),
    ]
    x = share_axis(say("pairs.share_axis"), to_whole=True)
    active = Intervals(say("pairs.active"), x, shares, "rate", bars=True)
    bands = [
        Row(say("pairs.band", low=100 * one.low, high=100 * one.high), one.auc) for one in losses.difficulty
    ]
    difficulty = Intervals(
        say("pairs.difficulty"),
        auc_axis(say("pairs.difficulty_axis")),
        bands,
        note=say("pairs.difficulty_note"),
    )
    details = figures(
        say,
        "pairs",
        median_gap=(losses.median_gap, "number"),
        temperature=(losses.temperature, "number"),
        gap_over_temperature=(losses.gap_over_temperature, "number"),
        logistic_loss=(losses.logistic_loss, "number"),
        hinge_loss=(losses.hinge_loss, "number"),
    )
    rows = [
        (
            say("pairs.configured", temperature=row.temperature)
            if row.configured and facts.config.temperature
            else show(row.temperature, "number"),
            show(row.loss, "number"),
            show(row.gradient, "number"),
            show(row.active_share, "rate"),
        )
        for row in losses.temperatures
    ]
    listing = table(say, "pairs.table", "temperature logistic_loss gradient active_pairs", rows)
    curve = _by_temperature(losses, say)
    proofs: dict[str, list[Block]] = {
        "margin": [_hinge_losses(facts, losses, say), active],
        "temperature": [curve, listing],
        "difficulty": [difficulty],
    }
    caption = say("pairs.caption", wrong=losses.zero_one_loss, gap=losses.median_gap)
    return Exhibit(caption, [curve, details], [listing, active, difficulty], proofs, "training")


def _hinge_losses(facts: Facts, losses: Pairs, say: Wording) -> Intervals:
    """The trainer logs its loss on pairs of its own drawing, which may be far easier than the saved ones."""
    logged = {"train": facts.training.train_loss, "val": facts.training.val_loss}
    rows = [
        Row(say(f"curves.{name}"), curve.end, "muted", say("pairs.own_pairs"))
        for name, curve in logged.items()
        if curve
    ]
    rows.append(Row(say("pairs.saved_rows"), losses.hinge_loss, aside=say("groups.all_pairs")))
    x = Axis(say("pairs.hinge_loss"), include=(0, losses.margin), floor=0)
    return Intervals(say("pairs.hinge_chart"), x, rows, "number", bars=True)


def _by_temperature(losses: Pairs, say: Wording) -> Plot:
    points = sorted((row.temperature, row.loss) for row in losses.temperatures)
    series = [
        Trace(say("column.logistic_loss"), lines=[points], dots=[(x, Estimate(y)) for x, y in points]),
        Trace(say("pairs.in_use", temperature=losses.temperature), "second", upright=losses.temperature),
        Trace(say("pairs.fitting", gap=losses.median_gap), "guide", upright=losses.median_gap or None),
    ]
    x, y = Axis(say("pairs.x"), log=True), Axis(say("curves.log_loss_axis"), log=True)
    return Plot(say("pairs.chart"), x, y, series)


def noise(facts: Facts, say: Wording) -> Exhibit | None:
    ranking, measured = facts.ranking, facts.noise
    if not ranking or not measured:
        return None
    auc, target = ranking.auc.value, measured.target_half_width
    rows = [Row(say("noise.now", n=facts.data.positives), ranking.auc)]
    if measured.positives_needed and measured.positives_needed > facts.data.positives:
        narrow = Estimate(auc, max(auc - target, 0), min(auc + target, 1))
        rows.append(
            Row(say("noise.then", n=measured.positives_needed), narrow, "muted", say("noise.projected"))
        )
    chart = Intervals(say("noise.chart"), close_axis(say("axis.auc"), auc), rows)
    details = figures(
        say,
        "noise",
        half_width=(measured.half_width, "auc"),
        smallest_gain=(measured.smallest_gain, "auc"),
        target=(target, "auc"),
        positives_needed=(measured.positives_needed, "rough"),
        rows_needed=(measured.rows_needed, "rough"),
    )
    caption = say("noise.caption", auc=ranking.auc)
    return Exhibit(caption, [chart, details], proofs={"rows-needed": [chart, details]}, heading="order")
