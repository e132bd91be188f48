import random
from itertools import pairwise

import pytest

from diagnose.datatypes.estimate import Estimate
from diagnose.judge.examples import example_facts
from diagnose.render.blocks import Intervals, Plot, Row, Trace, table
from diagnose.render.exhibits import exhibits
from diagnose.render.scale import ROOM, Axis, AxisScale, share_axis
from diagnose.wording.catalogue import wording
from tests.render.results import missing


def exhibit(key, overrides):
    return exhibits(example_facts(overrides), wording("en"))[key]


def labels(axis, values):
    return [tick.label for tick in AxisScale(axis, values).ticks]


def test_ticks_are_round():
    assert labels(Axis(), [0.702, 0.779]) == ["0.70", "0.72", "0.74", "0.76", "0.78"]
    assert labels(Axis(whole=True), [1, 2]) == ["1", "2"]
    assert labels(Axis(whole=True, floor=0), [0, 150_000]) == ["0", "50k", "100k", "150k"]
    assert labels(share_axis(""), [0.0065]) == ["0", "0.2%", "0.4%", "0.6%"]
    assert labels(Axis(log=True), [0.01, 100]) == ["0.01", "0.1", "1", "10", "100"]


@pytest.mark.parametrize("log", [False, True])
def test_any_range_gets_distinct_labels_that_fit(log):
    rng = random.Random(0)
    for _ in range(500):
        low = rng.choice([1] if log else [-1, 0, 1]) * 10 ** rng.uniform(-12, 12)
        high = low + max(abs(low), 1e-12) * 10 ** rng.uniform(-7, 6)
        scale = AxisScale(Axis(log=log), [low, high])
        texts = [tick.label for tick in scale.ticks]
        assert 0 < scale.at(low) < scale.at(high) < 100
        assert len(set(texts)) == len(texts)
        assert len(texts) <= 2 or len("".join(texts)) <= ROOM
        assert texts or log


@pytest.mark.parametrize("values", [[], [0], [0.693, 0.693], [-1.7e308, 1.7e308], [0, 5e-324], [1e308]])
@pytest.mark.parametrize("log", [False, True])
def test_degenerate_ranges_stay_on_the_axis(values, log):
    scale = AxisScale(Axis(log=log), values)
    assert all(0 <= scale.at(value) <= 100 for value in values)


def test_a_plot_puts_larger_values_higher():
    unit = share_axis("", to_whole=True)
    plot = Plot(
        "", unit, unit, [Trace("", lines=[[(0, 0), (0.25, 0.9)]], dots=[(0.5, Estimate(0.3, 0.2, 0.4))])]
    )
    (layer,) = plot.layers
    assert (layer.line, layer.whiskers, layer.dots) == ("M0 100 25 10", "M50 80 50 60", [(50, 70)])


def test_thinning_a_long_line_keeps_its_spike():
    points = [(step, 1.0 if step == 12_345 else 0.0) for step in range(20_000)]
    (layer,) = Plot("", Axis(), share_axis(""), [Trace("", lines=[points])]).layers
    heights = layer.line.split()[1::2]
    assert len(heights) < 1100
    assert "0" in heights


def test_intervals_leave_out_undefined_rows_and_start_bars_at_zero():
    rows = [Row("a", 0.4), Row("b", missing("no_groups"))]
    (strip,) = Intervals("", share_axis("", to_whole=True), rows, "rate", bars=True).strips
    assert (strip.low, strip.high, strip.value) == (0, 40, "40.0%")


def test_roc_shades_the_area_that_ties_leave_open():
    roc = [{"fpr": 0, "tpr": 0}, {"fpr": 0.2, "tpr": 0.7, "tied": True}, {"fpr": 1, "tpr": 1, "tied": False}]
    layers = {layer.name: layer for layer in exhibit("roc", {"ranking.roc": roc}).lead[0].layers}
    assert layers["Left open by ties"].area == "M0 100 0 30 20 30 20 100Z"


def test_reliability_is_spread_out_at_a_half_percent_click_rate():
    rates = [0.0005, 0.001, 0.002, 0.004, 0.02]
    bins = [{"predicted": rate, "observed": [rate, 0.8 * rate, 1.2 * rate]} for rate in rates]
    overrides = {"calibration.reliability": bins, "calibration.observed_rate": 0.005}
    plot = exhibit("calibration", overrides | {"correction": missing("no_sampling_rate")}).lead[0]
    across, down = zip(*plot.layers[0].dots, strict=True)
    assert min(b - a for a, b in pairwise(across)) > 10
    assert [x + y for x, y in zip(across, down, strict=True)] == pytest.approx([100] * 5)


def test_a_late_period_is_shaded_and_not_drawn_as_a_drop():
    shown = exhibit("timeline", {"timeline.periods": [{}, {"late": True, "auc": [0.51, 0.4, 0.62]}]})
    layers = {layer.style: layer for layer in shown.lead[0].layers}
    assert len(layers["main"].dots) == 1
    assert layers["shade"].area
    assert "Labels late" in shown.more[-1].rows[1]
    assert "0.510" not in str(shown.more[-1].rows)


def test_losses_logged_on_different_axes_get_a_plot_each():
    plots = exhibit("curves", {"training.train_loss.axis": "step"}).lead
    assert [plot.x.label for plot in plots] == ["Epoch", "Step", "Epoch"]


def test_a_cut_table_keeps_its_worst_rows_in_their_order():
    merit = [missing("too_few_rows"), *(Estimate(1 - at / 1000) for at in range(1, 300))]
    cut = table(wording("en"), "slices.table", "slice", [(str(at),) for at in range(300)], merit=merit)
    assert cut.rows == [(str(at),) for at in range(180, 300)]
    assert "180 more" in cut.note
