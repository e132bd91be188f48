"""What a risk committee reads first: the KS curve, and the bad rate by score band."""

from dataclasses import dataclass
from itertools import accumulate
from statistics import NormalDist

from diagnose.datatypes.estimate import Estimate
from diagnose.facts import Facts
from diagnose.render.blocks import Exhibit, Plot, Trace, table
from diagnose.render.scale import band_axis, share_axis
from diagnose.stats import uncertainty
from diagnose.wording.catalogue import DASH, Wording, show


@dataclass(frozen=True)
class Band:
    """With row weights, the counts are weighted and scaled to the number of rows."""

    rows: float
    rate: float

    @property
    def bads(self) -> float:
        return self.rows * self.rate


def ks_curve(facts: Facts, say: Wording) -> Exhibit | None:
    if say.domain != "risk" or not (ranking := facts.ranking) or not (rate := facts.data.positive_rate):
        return None
    points = [(rate * point.tpr + (1 - rate) * point.fpr, point) for point in ranking.roc]
    share, widest = max(points, key=lambda pair: abs(pair[1].tpr - pair[1].fpr))
    series = [
        Trace(say("ks.bads"), lines=[[(x, point.tpr) for x, point in points]]),
        Trace(say("ks.goods"), "second", lines=[[(x, point.fpr) for x, point in points]]),
        Trace(say("ks.gap", ks=ranking.ks), "guide", lines=[[(share, widest.fpr), (share, widest.tpr)]]),
    ]
    x, y = share_axis(say("ks.x"), to_whole=True), share_axis(say("ks.y"), to_whole=True)
    caption = say("ks.caption", ks=ranking.ks, share=round(share, 2))
    return Exhibit(caption, [Plot(say("ks.chart"), x, y, series)], heading="core")


def bands(facts: Facts, say: Wording) -> Exhibit | None:
    if not facts.ranking or not (lift := facts.ranking.lift):
        return None
    weighted = facts.data.weighted
    counted = [Band(band.share * facts.data.rows, band.rate) for band in lift]
    orders = ["", *(_order(counted[at], band, len(lift), weighted) for at, band in enumerate(counted[1:]))]
    rows = [
        (
            f"{at + 1} · {say.span(band.low, band.high)}",
            show(count.rows, "count"),
            show(count.bads, "count"),
            show(band.rate, "rate"),
            f"{band.lift:.2f}×",
            show(share, "rate"),
            show(band.captured, "rate"),
            say(f"bands.{order}") if order else DASH,
        )
        for at, (band, count, share, order) in enumerate(
            zip(lift, counted, accumulate(band.share for band in lift), orders, strict=True)
        )
    ]
    columns = "score_range rows bads bad_rate lift rows_so_far bads_so_far band_order"
    note = say.sentences(say("bands.note"), say("bands.weighted") if weighted else "")
    dots = [
        (at, Estimate(band.rate) if weighted else uncertainty.wilson(band.rate, band.rows))
        for at, band in enumerate(counted)
    ]
    series = [
        Trace(say("column.bad_rate"), lines=[[(at, rate.value) for at, rate in dots]], dots=dots),
        Trace(say("lift.average"), "guide", level=facts.data.positive_rate or None),
    ]
    x = band_axis(say("bands.x"), [str(at + 1) for at in range(len(lift))])
    chart = Plot(say("bands.chart"), x, share_axis(say("column.bad_rate")), series)
    caption = say("bands.caption", first=lift[0].rate, last=lift[-1].rate, order=_monotonicity(orders, say))
    return Exhibit(caption, [chart, table(say, "lift.table", columns, rows, note)], heading="core")


def _order(riskier: Band, safer: Band, bands: int, weighted: bool) -> str:
    """Test a rise in the bad rate as two proportions, with allowance for the number of bands."""
    if safer.rate <= riskier.rate + 1e-12:
        return "in_order"
    if weighted:
        return "rises"
    rate = (riskier.bads + safer.bads) / (riskier.rows + safer.rows)
    error = (rate * (1 - rate) * (1 / riskier.rows + 1 / safer.rows)) ** 0.5
    limit = NormalDist().inv_cdf(1 - uncertainty.ALPHA / (bands - 1))
    return "rises_clearly" if safer.rate - riskier.rate > limit * error else "rises_by_chance"


def _monotonicity(orders: list[str], say: Wording) -> str:
    for order in ("rises_clearly", "rises", "rises_by_chance"):
        if places := [str(at + 1) for at, found in enumerate(orders) if found == order]:
            return say(f"bands.where_{order}", n=len(places), bands=say.listed(places))
    return say("bands.monotonic")
