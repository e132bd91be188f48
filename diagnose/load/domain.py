"""Tell a lender's run or an ads run by the columns that play its roles."""

from collections.abc import Sequence

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.options import Domain, Options
from diagnose.load.names import has, words


def find_domain(roles: Sequence[tuple[str, str]], options: Options) -> Domain:
    """A lender's report calls the positive class bad, so it is never taken where that class is good."""
    columns = dict(roles)
    label, score, row_id = (words(columns.get(role, "")) for role in ("label", "score", "id"))
    positive = words(options.positive or "")
    # `--positive 0` picks the class that the label's name does not speak of.
    named = positive if has(positive, "outcome.default", "domain.good") else label
    is_other_class = named is label and has(positive, "label.negative")
    says_bad, says_good = has(named, "outcome.default"), has(named, "domain.good")
    # A name such as `good_bad` does not say which class is which.
    is_good = says_bad != says_good and says_good != is_other_class
    if options.domain == "risk" and is_good:
        raise InputError(
            f"A lender's report counts the positive class as bad, and in {columns['label']!r} it is the good "
            "one. Name the bad value with --positive, or leave out --domain."
        )
    if options.domain:
        return options.domain
    if "bid" in columns:
        return "ads"
    has_points = options.lower_is_positive and (options.threshold is not None or has(score, "domain.points"))
    is_lending = says_bad or has_points or has((*score, *row_id), "domain.lending")
    return "risk" if is_lending and not is_good and not columns.keys() & {"item", "position"} else ""
