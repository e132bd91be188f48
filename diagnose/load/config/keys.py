"""What one config key and its value say, under whatever name a team gave it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from diagnose.datatypes.log import ConfigValue
from diagnose.load.names import Words, has, meanings, without, words

Claim = tuple[str, ConfigValue]  # a fact and its value
PAIRWISE = ("bpr", "pairwise_logistic", "hinge")
_SIDES = ("split.training", "config.evaluation", "split.test")
_SAMPLING = ("config.negative", "config.positive", "config.sampler", "config.count", "config.share")
_CROSS_VALIDATED = frozenset({"cv", "oof"})
_BALANCED: dict[str, ConfigValue] = {"balanced": True, "balanced_subsample": True, "sqrtbalanced": "sqrt"}
_DATA_ORDER = "train_sampling_strategy"  # how Hugging Face shuffles its rows
_MOST_NEGATIVES = 10_000  # more than this for each positive is a count of the data set's rows


@dataclass(frozen=True)
class Key:
    dotted: str
    file: Words  # the name of the file that holds it

    @property
    def steps(self) -> list[Words]:
        return [words(step) for step in self.dotted.split(".")]

    @property
    def side(self) -> str | None:
        """training, validation or test, by the nearest part of the key or its file that says."""
        for step in (*reversed(self.steps), self.file):
            sides = [
                side
                for side, path in zip(("training", "validation", "test"), _SIDES, strict=True)
                if has(step, path)
            ]
            if sides:
                return sides[-1] if "training" not in sides or len(sides) == 1 else None
        return None

    @property
    def name(self) -> Words:
        """The last part's words, led by its section's if that is about the loss or about sampling."""
        steps = [without(step, *_SIDES, "config.filler", "common.filler") for step in self.steps]
        steps = [
            step
            for step in steps
            if step and step != ("init",) and not (len(step) == 1 and step[0].isdigit())
        ]
        if not steps:
            return ()
        parent = steps[-2] if len(steps) > 1 else ()
        is_topic = has(parent, "config.negative", "config.loss", "config.keep", "config.weight") or not {
            "sampler",
            "sampling",
        }.isdisjoint(parent)
        return (*parent, *steps[-1]) if is_topic else steps[-1]


def claims(key: Key, value: ConfigValue) -> Iterator[Claim]:
    name = key.name
    if key.side in (None, "training"):
        yield from _trainer_keys(key.dotted, value)
    if (
        not name
        or key.dotted.endswith(_DATA_ORDER)
        or any(has(step, "config.unrelated") for step in key.steps)
    ):
        return
    is_evaluation = key.side in ("validation", "test")
    for fact, stated in (
        *_sampling(name, value, is_evaluation),
        *_objective(name, value),
        *_batch(name, value),
    ):
        if not is_evaluation or fact == "score_kind":
            yield fact, stated
        elif fact in ("negative_sampler", "batch_size"):
            yield f"eval_{fact}", stated


def _trainer_keys(dotted: str, value: ConfigValue) -> Iterator[Claim]:
    """Keys whose meaning one library fixes, and whose words do not give it."""
    section, _, last = dotted.rpartition(".")
    if last in ("app", "application") and (loss := loss_named(str(value))):  # LightGBM
        yield "loss", loss
    if last == "sampling_strategy" and (share := as_number(value)) and 0 < share <= 1:  # imbalanced-learn
        yield "negatives_per_positive", 1 / share
    if section.endswith("neg_sample_args") and last == "dynamic" and value is True:  # RecBole
        yield "mined_negatives", True
    if section.endswith("neg_sampling") and last in ("uniform", "popularity") and (count := as_number(value)):
        yield from (("negative_sampler", last), ("negatives_per_positive", count))


def reported_auc(key: Key, value: ConfigValue, scored_split: str | None, out_of_fold: bool) -> bool:
    """Whether this is plainly the AUC of the saved scores, and not a target, a best or another set's."""
    name = words(key.dotted)
    if (number := as_number(value)) is None or not 0 < number <= 1:
        return False
    if name[-2:] == ("reported", "auc"):
        return True
    core = without(name, "file.results", *_SIDES, "common.filler")
    if not _CROSS_VALIDATED.isdisjoint((*core, *key.file)):
        core = tuple(word for word in core if word not in {*_CROSS_VALIDATED, "mean", "overall"})
        return (
            out_of_fold and key.side in (None, "validation") and bool(core) and not without(core, "curve.auc")
        )
    is_results_file = has(key.file, "file.results") and not without(
        key.file, "file.results", *_SIDES, "common.filler"
    )
    is_auc = bool(core) and not without(core, "curve.auc") and (is_results_file or has(name, "file.results"))
    return (
        is_auc and key.side != "training" and (None in (key.side, scored_split) or key.side == scored_split)
    )


def as_number(value: ConfigValue) -> float | None:
    if isinstance(value, str):
        if found := re.fullmatch(r"(\d+\.?\d*)\s*(?:%|/\s*([1-9]\d*))", value):
            return float(found[1]) / float(found[2] or 100)
        return None
    return (
        float(value) if not isinstance(value, bool) and abs(value) < 1e300 and math.isfinite(value) else None
    )


def as_ratio(value: ConfigValue) -> tuple[float, float] | None:
    found = re.fullmatch(r"(\d+\.?\d*)\s*[:：]\s*(\d+\.?\d*)", str(value))
    return (float(found[1]), float(found[2])) if found and float(found[1]) and float(found[2]) else None


def loss_named(text: str) -> str | None:
    parts = [
        found[0]
        for part in re.split(r"[+,&]|[_ ](?:and|plus)[_ ]", text)
        if (found := meanings("loss_names", part))
    ]
    spells_both = "bce" in words(text) and bool(parts) and parts[0] in PAIRWISE
    if spells_both or ("bce" in parts and not set(PAIRWISE).isdisjoint(parts)):
        return "bce+pairwise"
    return None if text.startswith("multi:") else next(iter(parts), None)


def _batch(name: Words, value: ConfigValue) -> Iterator[Claim]:
    is_size = has(name, "config.batch") and set(without(name, "config.batch")) <= {"size", "per", "大小"}
    if is_size and (number := as_number(value)) and number >= 1:
        yield "batch_size", int(number)


def _objective(name: Words, value: ConfigValue) -> Iterator[Claim]:
    core = without(name, "config.loss", "config.loss_filler")
    if isinstance(value, str):
        if has(name, "config.loss") and core in ((), ("path",)):
            yield "loss", loss_named(value) or "other"
        if value == "binary:logitraw":
            yield "score_kind", "logit"
        if name[0] in ("score", "output", "prediction") and name[1:] in (("kind",), ("type",)):
            yield from (("score_kind", kind) for kind in meanings("score_kind_names", value)[:1])
    if value in (True, "+") and name in (("unbalance",), ("unbalanced",), ("unbalanced", "set")):
        yield "balanced_classes", True
    if {"class", "weight"} <= set(name) and str(value).lower() in _BALANCED:
        yield "balanced_classes", _BALANCED[str(value).lower()]
    if (number := as_number(value)) and number > 0:
        yield from _loss_setting(core, number)


def _loss_setting(name: Words, number: float) -> Iterator[Claim]:
    """`name` is without the word "loss"."""
    qualifier = " ".join(name[:-1])
    if qualifier in ("", "rank", "ranking", "contrastive") or loss_named(qualifier):
        yield from ((fact, number) for fact in ("temperature", "margin") if has(name[-1:], f"config.{fact}"))
    weighed = tuple(word for word in without(name, "config.weight") if word not in ("lambda", "alpha"))
    side = next((side for side in ("positive", "negative") if has(weighed, f"config.{side}")), None)
    if has(name, "config.weight") and side:
        if set(without(weighed, f"config.{side}")) <= {"scale", "sample", "bce", "reg"}:
            yield f"{side}_weight", number
    elif len(weighed) == len(name) - 1 <= 2 and (term := loss_named(" ".join(weighed))) in ("bce", *PAIRWISE):
        yield "second_loss", term


def _sampling(name: Words, value: ConfigValue, is_evaluation: bool) -> Iterator[Claim]:
    name = without(name, "config.loss")
    is_negative = has(name, "config.negative")
    if (ratio := as_ratio(value)) is not None:
        yield from _ratio(name, *ratio)
    elif (number := as_number(value)) is not None:
        yield from _amount(name, number)
    elif isinstance(value, str):
        rest = without(name, "config.negative", "config.sampler", "config.source")
        # A bare `sampler` may be a data loader's, and `sampling_method` is XGBoost's.
        is_bare = (
            not {"sampler", "sampling"}.isdisjoint(name) and "method" not in name and "Sampler" not in value
        )
        if not rest and (is_negative or is_bare):
            if not has(name, "config.source") or not meanings("source_names", value):
                yield from (("negative_sampler", found) for found in _sampler_named(value))
            yield from (("negative_source", found) for found in meanings("source_names", value)[:1])
        if is_evaluation and (protocol := re.fullmatch(r"(uni|pop)\d+", value)):  # RecBole
            yield "negative_sampler", meanings("sampler_names", protocol[1])[0]
    elif value is False:
        rest = without(name, "config.negative", "config.sampler", "config.keep", "config.switch")
        if len(rest) == 1 and has(rest, "config.hard"):
            yield "no_hard_negatives", True
        elif not rest and (has(name, "config.keep") or (is_negative and has(name, "config.sampler"))):
            yield "no_sampling", True
    elif value is True and is_negative:
        said = " ".join(without(name, "config.negative"))
        if said in ("in batch", "hard mining", "inbatch", "in batch sampling"):
            yield "negative_sampler", meanings("sampler_names", said)[0]
        if meanings("source_names", said)[:1] == ["unexposed"] and not {"exclude", "drop", "filter"} & set(
            name
        ):
            yield "negative_source", "unexposed"


def _sampler_named(value: str) -> list[str]:
    found = meanings("sampler_names", value)
    return ["mixed"] if "hard" in found and ("uniform" in found or "+" in value) else found[:1]


def _ratio(name: Words, first: float, second: float) -> Iterator[Claim]:
    """A ratio written as 1:4."""
    if has(name, "config.hard"):
        if len(without(name, *_SAMPLING)) == 2:
            yield (
                "hard_fraction",
                (first if has(without(name, *_SAMPLING)[:1], "config.hard") else second) / (first + second),
            )
    elif set(without(name, *_SAMPLING, "config.keep")) <= {"class", "label", "to", "balance"}:
        sides = [
            has([word], "config.negative")
            for word in name
            if has([word], "config.negative", "config.positive")
        ]
        if len(set(sides)) == 2:
            yield "negatives_per_positive", first / second if sides[0] else second / first
        elif sides or not {"class", "label", "sample", "sampling", "采样"}.isdisjoint(name):
            yield "negatives_per_positive", max(first, second) / min(first, second)


def _amount(name: Words, number: float) -> Iterator[Claim]:
    rest = without(name, *_SAMPLING, "config.keep")
    is_negative, is_positive = has(name, "config.negative"), has(name, "config.positive")
    is_share, is_kept = has(name, "config.share"), has(name, "config.keep")
    if not {"pct", "percent"}.isdisjoint(name) and number > 1:
        number /= 100
    if len(rest) == 1 and has(rest, "config.hard") and is_share and 0 <= number <= 1:
        yield "hard_fraction", number
    elif len(rest) == 1 and is_negative and not is_share and rest[0] in ("hard", "random", "easy", "uniform"):
        yield "hard_count" if rest[0] == "hard" else "easy_count", number
    elif number <= 0 or rest not in ((), ("factor",), ("to",)):
        return
    elif is_kept and not is_positive:
        says_down = any(word.startswith(("down", "under", "下", "降")) for word in name)
        if is_negative or (says_down and is_share):
            yield "negative_keep_rate", min(number, 1 / number)
    elif is_negative and is_positive:
        leads = next(word for word in name if has([word], "config.negative", "config.positive"))
        is_inverse = has([leads], "config.positive") and number < 1
        yield "negatives_per_positive", 1 / number if is_inverse else number
    elif is_negative and is_share and (number < 1 or (number == 1 and "ratio" not in name)):
        if has(name, "config.sampler") or "负采样" in name:
            yield "negative_keep_rate", number
    elif is_negative and 1 <= number <= _MOST_NEGATIVES:
        yield "negatives_per_positive", number
