"""How numbers are written, in findings and in every output. The forms suit English and Chinese alike.

Where a function takes `others`, they are figures or limits that stand near the value in the text:
it then shows as many digits as it takes to tell the value from each of them.
"""

import math
from collections.abc import Callable, Sequence

from diagnose.datatypes.estimate import Estimate

MINUS = "−"
MOST_PLACES = 8
CHANGE_PLACES = 4


def auc(value: float, *others: float) -> str:
    """A figure on the scale of AUC, to three places: 0.760."""
    return _fixed(value, _places(value, others, 3))


def signed(change: float, *others: float) -> str:
    """A change on the scale of AUC: +0.012. It reads as zero only if it is zero."""
    text = auc(change, 0, *others)
    return f"+{text}" if round(change, MOST_PLACES) > 0 else text


def change(value: float, *others: float) -> str:
    """A change from the baseline, to four places: +0.0021."""
    return _with_sign(value, CHANGE_PLACES)


def percent(share: float, *others: float) -> str:
    """A share from 0 to 1: 17%, 5.2%, 0.48%. It reads as 0% or 100% only if it is."""
    return "<0.001%" if 0 < share < 1e-5 else f"{points(share, *others)}%"


def rate(share: float, *others: float) -> str:
    """A share that is read against its neighbours, so it keeps a decimal place: 86.5%, 2.0%, 0.48%."""
    if not 0.01 <= share <= 0.999:
        return percent(share, *others)
    return _fixed(100 * share, _places(100 * share, [100 * other for other in others], 1)) + "%"


def points(share: float, *others: float) -> str:
    """A share, or a difference of two, in percentage points and with no unit: 3.4."""
    return _significant(100 * share, [100 * other for other in (0, 1, *others)], 2)


def number(value: float, *others: float) -> str:
    """A figure on any scale, such as a loss or a score, to three significant digits: 0.0412, 1,250."""
    if value and not 1e-5 <= abs(value) < 1e12:
        return f"{value:.3g}".replace("-", MINUS, value < 0)
    return _significant(value, others, 3)


def exact(value: float) -> str:
    """A figure that users may type back, such as a cut-off: no separators, and a plain minus."""
    return f"{value:.9g}"


def count(value: float) -> str:
    """A number of rows, groups or steps: 22,027."""
    return f"{value:,.0f}"


def rough(value: float) -> str:
    """An estimated count, rounded up to two significant digits: 350,000."""
    unit = 10 ** max(0, len(str(int(value))) - 2)
    return count(math.ceil(value / unit) * unit)


def interval(estimate: Estimate, form: str = "auc", *others: float) -> str:
    """An estimate's interval in the named form: [0.674, 0.846]. Empty if it has none."""
    return aligned(estimate, form, others)[1]


def with_interval(estimate: Estimate, form: str = "auc", *others: float) -> str:
    """An estimate's value, then its interval if it has one: 0.760 [0.674, 0.846]."""
    return " ".join(aligned(estimate, form, others)).rstrip()


def aligned(
    estimate: Estimate, form: str, others: Sequence[float] = (), fewest_places: int = 0
) -> tuple[str, str]:
    """The value and the interval. On the scale of AUC, all three figures have the same number of places."""
    write, ends = NUMBER_FORMS[form], [end for end in (estimate.low, estimate.high) if end is not None]
    if write is change:
        value, *bounds = (_with_sign(one, _warranted_places(ends)) for one in (estimate.value, *ends))
        return value, f"[{', '.join(bounds)}]" if ends else ""
    texts = [write(estimate.value, *others), *(write(end, *ends, *others) for end in ends)]
    if write in (auc, signed):
        places = max(fewest_places, *(len(text.partition(".")[2]) for text in texts))
        texts = [
            "+" * text.startswith("+") + _fixed(figure, places)
            for text, figure in zip(texts, (estimate.value, *ends), strict=True)
        ]
    return texts[0], f"[{', '.join(texts[1:])}]" if ends else ""


def _warranted_places(ends: Sequence[float]) -> int:
    """A digit past the second of the interval's half-width is noise."""
    half_width = (ends[-1] - ends[0]) / 2 if ends else 0
    return CHANGE_PLACES - (half_width >= 0.01) - (half_width >= 0.1)


def _with_sign(value: float, places: int) -> str:
    """The sign stays where the figure rounds to zero, since it says which side of zero an end lies on."""
    sign = "" if not round(value, MOST_PLACES) else "+" if value > 0 else MINUS
    return sign + _fixed(abs(value), places)


def _places(value: float, others: Sequence[float], fewest: int) -> int:
    distinct = [other for other in others if abs(other - value) >= 10**-MOST_PLACES]
    places = fewest
    while places < MOST_PLACES and any(round(value, places) == round(other, places) for other in distinct):
        places += 1
    return places


def _significant(value: float, others: Sequence[float], digits: int) -> str:
    magnitude = math.floor(math.log10(abs(value))) if value else 0
    fewest = min(max(0, digits - 1 - magnitude), MOST_PLACES)
    text = _fixed(value, _places(value, others, fewest))
    return text.rstrip("0").rstrip(".") if "." in text else text


def _fixed(value: float, places: int) -> str:
    return f"{value:z,.{places}f}".replace("-", MINUS)


NUMBER_FORMS: dict[str, Callable[..., str]] = {
    form.__name__: form for form in (auc, signed, change, percent, rate, points, number, exact, count, rough)
}
ESTIMATE_FORMS: dict[str, Callable[..., str]] = {"interval": interval, "with_interval": with_interval}
FILTERS = NUMBER_FORMS | ESTIMATE_FORMS
