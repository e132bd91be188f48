"""Evidence from the logs: the curves, the AUC that the run claimed, and sampled evaluation."""

from diagnose.datatypes.estimate import Estimate
from diagnose.facts import Facts
from diagnose.facts.base import Missing
from diagnose.facts.training import Curve, Training
from diagnose.render.blocks import Exhibit, Figures, Intervals, Plot, Row, Style, Trace, figures
from diagnose.render.scale import Axis, auc_axis, close_axis, share_axis
from diagnose.render.tiles import only_sampled
from diagnose.wording.catalogue import Wording, show

FEW_POINTS = 12  # up to here, each point gets a marker
SPIKE = 30  # times the loss at either end: beyond this, a linear axis shows only the spike


def curves(facts: Facts, say: Wording) -> Exhibit | None:
    training = facts.training
    plots = _loss_plots(training, say)
    if auc := training.val_auc:
        series = [_curve(auc, say("curves.logged_auc"), "main"), *_events(training, auc.axis, say)]
        if facts.ranking:
            saved = facts.ranking.auc.value
            series.append(Trace(say("curves.saved_auc", auc=saved), "second", level=saved))
        # This one leads, since only it shows which checkpoint was saved.
        plots.insert(0, Plot(say("curves.auc"), _steps(auc.axis, say), Axis("AUC", ceiling=1), series))
    if not plots:
        return None
    return Exhibit(
        _curves_caption(training, say),
        plots,
        [_progress(training, say), _set_up(facts, say)],
        heading="training",
    )


def _loss_plots(training: Training, say: Wording) -> list[Plot]:
    styled: list[tuple[Curve, Trace]] = []
    if training.train_loss:
        styled.append((training.train_loss, _curve(training.train_loss, say("curves.train"), "main")))
    if training.val_loss:
        styled.append((training.val_loss, _curve(training.val_loss, say("curves.val"), "second")))
    plots = []
    # One loss may be logged by step and the other by epoch.
    for axis in dict.fromkeys(curve.axis for curve, _ in styled):
        series = [one for curve, one in styled if curve.axis == axis]
        log = _has_spike([curve.values for curve, _ in styled if curve.axis == axis and curve.values])
        title = "curves.both_losses" if len(series) > 1 else "curves.loss"
        y = Axis(say("curves.log_loss_axis" if log else "curves.loss_axis"), log=log)
        plots.append(Plot(say(title), _steps(axis, say), y, series + _events(training, axis, say)))
    return plots


def _has_spike(losses: list[tuple[float, ...]]) -> bool:
    if not losses or min(map(min, losses)) <= 0:
        return False
    start, end = (max(loss[index] for loss in losses) for index in (0, -1))
    return max(map(max, losses)) > SPIKE * min(start, end)


def _curve(curve: Curve, name: str, style: Style) -> Trace:
    points = list(zip(curve.steps, curve.values, strict=True))
    dots = [(x, Estimate(y)) for x, y in points] if len(points) <= FEW_POINTS else []
    return Trace(name, style, lines=[points], dots=dots)


def _steps(axis: str, say: Wording) -> Axis:
    return Axis(say(f"axis.{axis}"), whole=True, floor=0)


def _events(training: Training, axis: str, say: Wording) -> list[Trace]:
    best, divergence = training.best, training.divergence
    if divergence and divergence.non_finite and divergence.axis == axis:
        return [Trace(say(f"curves.diverged_{axis}", step=divergence.step), "guide", upright=divergence.step)]
    if best and best.axis == axis:
        return [Trace(say(f"curves.best_{axis}", step=best.step), "guide", upright=best.step)]
    return []


def _curves_caption(training: Training, say: Wording) -> str:
    parts = []
    if loss := training.train_loss:
        parts.append(say("curves.caption", start=loss.start, end=loss.end))
    if best := training.best:
        parts.append(say(f"curves.best_{best.axis}", step=best.step))
    return " · ".join(parts)


def _progress(training: Training, say: Wording) -> Figures:
    progress, best = training.progress, training.best
    return figures(
        say,
        "curves",
        fall=(progress.fall if progress else None, "percent"),
        second_half_fall=(progress.second_half_fall if progress else None, "percent"),
        second_half_gain=(training.second_half_auc_gain, "signed"),
        best_auc=(best.auc if best else None, "auc"),
        auc_drop=(best.auc_drop if best else None, "auc"),
        val_loss_rise=(best.val_loss_rise if best else None, "percent"),
    )


def _set_up(facts: Facts, say: Wording) -> Figures:
    stated = [
        (
            say.name("set_up", name),
            say.name("config", value) if isinstance(value, str) else show(value, "exact"),
        )
        for name, value in vars(facts.config).items()
        if isinstance(value, str | float | int)
    ]
    return Figures(say("curves.set_up"), stated)


def logged(facts: Facts, say: Wording) -> Exhibit | None:
    claim, ranking = facts.logged_auc, facts.ranking
    if not claim or not ranking:
        return None
    rows = [Row(say(f"logged.{claim.source}"), claim.value, "second"), Row(say("logged.saved"), ranking.auc)]
    for replay in sorted(claim.replays, key=lambda replay: not replay.matches):
        aside = say("logged.matches" if replay.matches else "logged.replay")
        rows.append(
            Row(say(f"mistake.{replay.mistake}"), replay.auc, "second" if replay.matches else "muted", aside)
        )
    chart = Intervals(
        say("logged.chart"), close_axis(say("logged.axis"), claim.value), rows, reference=claim.value
    )
    return Exhibit(
        say("logged.caption", logged=claim.value, saved=ranking.auc.value), [chart], heading="training"
    )


def sampling(facts: Facts, say: Wording) -> Exhibit | None:
    measured, simulated, ranking = facts.sampling.measured, facts.sampling.simulated, facts.ranking
    if not ranking or not (measured or simulated):
        return None
    rows = [Row(say("tile.auc_scope_sampled" if only_sampled(facts) else "sampling.full"), ranking.auc)]
    if measured:
        rows.append(Row(say(f"sampling.from_{measured.source}"), measured.sampled_auc, "second"))
    samplers = {"training": facts.config.negative_sampler, "evaluation": facts.config.eval_negative_sampler}
    for replay in simulated:
        uses = [say(f"sampling.{use}") for use, name in samplers.items() if name == replay.sampler]
        label = say("sampling.simulated", sampler=say.name("sampler", replay.sampler))
        rows.append(
            Row(label, replay.auc, "muted", say("sampling.used_in", uses=say.listed(uses)) if uses else "")
        )
    note = say("sampling.note") if simulated else ""
    chart = Intervals(
        say("sampling.chart"), auc_axis(say("axis.auc")), rows, reference=ranking.auc.value, note=note
    )
    if not measured:
        return Exhibit(say("sampling.caption_simulated"), [chart], heading="core")
    top = facts.groups.top if facts.groups else None
    details = figures(
        say,
        "sampling",
        gap=(measured.gap, "signed"),
        click_gauc_gap=(measured.click_gauc_gap, "signed"),
        sampled_ndcg=(measured.sampled_ndcg, "auc"),
        full_ndcg=(top.ndcg.value if top else None, "auc"),
        rows=(measured.rows, "count"),
    )
    caption = say("sampling.caption", sampled=measured.sampled_auc.value, full=ranking.auc.value)
    return Exhibit(caption, [chart], [details], {} if simulated else {"gap": [chart, details]}, "core")


def negatives(facts: Facts, say: Wording) -> Exhibit | None:
    """The scores cannot show how the training negatives were drawn, so this is the config's word."""
    share = facts.config.hard_fraction
    if isinstance(share, Missing) or not share:
        return None
    rows = [Row(say("negatives.mined"), share, "second"), Row(say("negatives.random"), 1 - share)]
    x = share_axis(say("negatives.axis"), to_whole=True)
    chart = Intervals(say("negatives.chart"), x, rows, "percent", bars=True, note=say("negatives.note"))
    return Exhibit(say("negatives.caption", share=share), [chart], heading="training")
