"""Find the header among the first rows of a sheet or a text table, under any title."""

import re
from collections.abc import Sequence

from diagnose.load.formats.source import unique_names
from diagnose.load.names import is_familiar, is_only_a_split, words

_NUMBER = re.compile(
    r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s?%?|[-+]?(nan|inf|infinity)|true|false", re.I
)
_MISSING = ("", "NA", "N/A", "NULL", "null", "None", "\\N")
_TITLE_ROWS = 30


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def find_header(rows: Sequence[Sequence[str]], width: int) -> tuple[list[str], int]:
    """The column names, and the place of the first row after them. Without a header they are numbered."""
    body = [row for row in rows if len(row) == width and any(cell.strip() for cell in row)]
    body = body[len(body) // 2 :]
    numeric = [at for at in range(width) if _mostly_numbers([row[at].strip() for row in body])]

    def is_data(row: Sequence[str]) -> bool:
        cells = [row[at].strip() for at in numeric] if len(row) == width else []
        return any(map(is_number, cells)) and all(is_number(cell) or cell in _MISSING for cell in cells)

    def names_in(at: int) -> int:
        fits = width - 1 <= len(rows[at]) <= width + 1 or not any(rows[at][width:])
        return fits * sum(bool(cell.strip()) and not is_number(cell) for cell in rows[at])

    first = next((at for at, row in enumerate(rows[:_TITLE_ROWS]) if is_data(row)), None)
    if first is not None and first >= 2 and (joined := _two_levels(rows[0], rows[1], width)):
        return unique_names(joined), first
    if first is None:
        header = max(range(min(len(rows), _TITLE_ROWS)), key=names_in)
    elif _is_numbered_header(rows[first], body):
        header = first
    elif any(any(rows[at]) for at in range(first)):
        header = max(
            reversed(range(first)),
            key=lambda at: (names_in(at), sum(map(is_familiar, rows[at])), any(rows[at])),
        )
    else:
        return [f"column {at + 1}" for at in range(width)], first
    names = [cell.strip() for cell in rows[header]]
    if names[0] == "#" and len(names) == width + 1:  # as numpy.savetxt writes it
        del names[0]
    names[0] = names[0].lstrip("# ")
    return unique_names((names + [""] * width)[:width]), header + 1


def _two_levels(sets: Sequence[str], metrics: Sequence[str], width: int) -> list[str]:
    """The names under a header of sets above metrics, as pandas writes a booster's results."""
    fits = len(sets) == len(metrics) == width > 2 and len(set(metrics[1:])) < width - 1
    if not (fits and all(is_only_a_split(words(cell)) for cell in sets[1:])):
        return []
    return [
        metrics[0],
        *(f"{rows_name}/{metric}" for rows_name, metric in zip(sets[1:], metrics[1:], strict=True)),
    ]


def _mostly_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell not in _MISSING]
    return 2 * sum(map(is_number, filled)) > len(filled)


def _is_numbered_header(row: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether this is the `0,1` or `,0` that pandas writes above columns with no names."""
    indexed = row[0] == ""
    if list(row[indexed:]) != [str(at) for at in range(len(row) - indexed)]:
        return False
    return indexed or any(all("." in other[at] for other in body) for at in range(len(row)))
