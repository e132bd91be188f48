"""The config's facts, each with the reason it is undefined."""

from typing import TypeVar

from diagnose.datatypes.log import Config
from diagnose.facts.base import Missing, Reason
from diagnose.facts.training import ConfigFacts

T = TypeVar("T")


def _stated(value: T | None, reason: Reason = Reason.NO_CONFIG_FACT) -> T | Missing:
    return Missing(reason) if value is None else value


def hard_fraction(config: Config) -> float | None:
    if config.hard_fraction is not None or config.negative_sampler in (None, "mixed"):
        return config.hard_fraction
    return float(config.negative_sampler == "hard")


def measure_config(config: Config) -> ConfigFacts:
    no_fraction = Reason.NO_HARD_FRACTION if config.negative_sampler else Reason.NO_SAMPLER
    return ConfigFacts(
        loss=_stated(config.loss, Reason.NO_LOSS_NAME),
        temperature=_stated(config.temperature),
        margin=_stated(config.margin),
        negative_sampler=_stated(config.negative_sampler, Reason.NO_SAMPLER),
        hard_fraction=_stated(hard_fraction(config), no_fraction),
        negative_keep_rate=_stated(config.negative_keep_rate, Reason.NO_SAMPLING_RATE),
        negatives_per_positive=_stated(config.negatives_per_positive, Reason.NO_SAMPLING_RATE),
        negative_source=_stated(config.negative_source, Reason.NO_NEGATIVE_SOURCE),
        positive_weight=_stated(config.positive_weight, Reason.NO_SAMPLING_RATE),
        eval_negative_sampler=_stated(config.eval_negative_sampler),
        batch_size=_stated(config.batch_size),
        reported_auc=_stated(config.reported_auc, Reason.NO_LOGGED_AUC),
    )
