"""How numbers are written, in findings and in every output. The forms suit English and Chinese alike.

Where a function takes `others`, they are figures or limits that stand near the value in the text:
it then shows as many digits as it takes to tell the value from each of them.
"""

import math
import re
from collections.abc import Callable, Sequence

from diagnose.datatypes.estimate import Estimate

MINUS = "−"
MOST_PLACES = 8
CHANGE_PLACES = 4


def auc(value: float, *others: float) -> str:
    """A figure on the scale of AUC, to three places: 0.760."""
    return _fixed(value, _places(value, others, 3))


def signed(change: float, *others: float) -> str:
    """A change on the scale of AUC: +0.012. One near zero gets a fourth place, and keeps its sign."""
    return _with_sign(change, _places(change, others, min(_places(change, [0], 3), CHANGE_PLACES)))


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
    """The value and the interval, all to the same places: the form's own, or enough to show the width."""
    write, ends = NUMBER_FORMS[form], [end for end in (estimate.low, estimate.high) if end is not None]
    figures = [estimate.value, *ends]
    plain = re.fullmatch(r"[−+]?[\d,]+\.?(\d*)(%?)", write(max(figures, key=abs)))
    if not plain or write in (exact, count, rough):
        texts = [write(figure) for figure in figures]
    else:
        unit = 100 if write in (percent, rate, points) else 1
        figures, near = [unit * figure for figure in figures], [unit * other for other in others]
        half_width = (figures[-1] - figures[1]) / 2 if ends else 0
        needed = math.ceil(-math.log10(half_width) - 1e-6) if half_width >= 10**-MOST_PLACES else 0
        places = max(len(plain[1]), needed, fewest_places)
        if write is change:  # a digit past the second of the half-width is noise
            places = CHANGE_PLACES - (half_width >= 0.01) - (half_width >= 0.1)
        else:
            places = max(_places(figure, near, places) for figure in figures)
        fix = _with_sign if write in (signed, change) else _fixed
        texts = [fix(figure, places) + plain[2] for figure in figures]
        if ends and not round(figures[0], places):  # the ends say which side of zero it may lie on
            texts[0] = texts[0].lstrip(f"+{MINUS}")
    return texts[0], f"[{', '.join(texts[1:])}]" if ends else ""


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
