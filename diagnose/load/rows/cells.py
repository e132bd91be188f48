"""Turn one column, as it was saved, into numbers, labels or ids."""

import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from diagnose.datatypes.table import UNLABELLED
from diagnose.load.names import family
from diagnose.load.quoting import quoted
from diagnose.support import arrow
from diagnose.support.threads import blocks, parallel_map

MISSING = ("", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NULL", "null", "None", "\\N", "-", "--", "?", "NaT")
_GLANCE, _BATCH = 1_000, 500_000  # rows
_EXACT_FLOAT = 2.0**53
_ENOUGH_IDS = 16
_HIVE_NULL = "\\N"
_ROUNDED_IDS = "the ids were saved as floats, which dropped their last digits. Save them as text."


class BadCell(ValueError):
    """A column cannot be read. The message is the cause and the remedy; the caller adds the place."""

    def __init__(self, row: int | None, cause: str) -> None:
        super().__init__(cause)
        self.row = row


def tidy(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text without stray spaces, and with null for every spelling of "missing"."""
    column = pc.utf8_trim_whitespace(column)
    return arrow.blanked(column, arrow.among(column, MISSING))


def cast_text(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    """Parse text on every core."""
    column[:_GLANCE].cast(kind)  # what fails mostly fails here, at no cost
    parts = parallel_map(lambda batch: column[batch].cast(kind), blocks(len(column), _BATCH), pa.cpu_count())
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], kind)


def _has_leading_zero(chunk: pa.Array) -> bool:
    """Whether any of these integers in text is written as 007, -0, +7 or 0x7."""
    if not len(chunk) or chunk.null_count == len(chunk):
        return False
    _, offsets, data = chunk.buffers()
    width = np.int64 if pa.types.is_large_string(chunk.type) else np.int32
    bounds: NDArray[np.integer[Any]] = np.frombuffer(offsets, width)
    bounds = bounds[chunk.offset : chunk.offset + len(chunk) + 1]
    text, starts = np.frombuffer(data, np.uint8), bounds[:-1][np.diff(bounds) > 1]
    return bool((text[starts + (text[starts] == ord("-"))] <= ord("0")).any())


def first_failure(column: pa.ChunkedArray, convert: Callable[[pa.ChunkedArray], object]) -> int:
    """The first row that `convert` refuses, found by halving."""
    low, high = 0, len(column)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            convert(column[low:middle])
            low = middle
        except ValueError:
            high = middle
    return low


def number_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of floats: float32 where that is how it was saved, and null where it is blank."""
    column = arrow.plain(column)
    if column.type in (pa.float16(), pa.float32()):
        return column.cast(pa.float32())
    if arrow.is_number(column.type) or pa.types.is_boolean(column.type):
        return column.cast(pa.float64(), safe=False)
    if not arrow.is_text(column.type):
        raise BadCell(None, f"it holds {column.type}, not numbers. Name another column.")
    column = _without_thousands_points(column)
    with suppress(pa.ArrowInvalid):
        return cast_text(column, pa.float64())
    text = tidy(column)
    with suppress(pa.ArrowInvalid):
        return cast_text(text, pa.float64())
    text = _plain_notation(text)
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        row = first_failure(text, lambda part: part.cast(pa.float64()))
        raise BadCell(
            row, f"{quoted([column[row].as_py()])} is not a number. Mend or empty the cell."
        ) from None


def numbers(column: pa.ChunkedArray) -> NDArray[np.floating[Any]]:
    return arrow.to_numpy(number_column(column), np.nan)


def exact_numbers(column: pa.ChunkedArray) -> NDArray[np.floating[Any]]:
    """Give numbers whose order matters. Integers that floats would merge are refused."""
    values = numbers(column)
    if pa.types.is_floating(column.type) or not (large := np.abs(values) > _EXACT_FLOAT).any():
        return values
    saved = arrow.plain(column).filter(arrow.from_numpy(large)).cast(pa.string())
    if arrow.matches(saved, r"^\s*-?\d+(\.0*)?\s*$").all() and len(pc.unique(saved)) > len(
        np.unique(values[large])
    ):
        raise BadCell(
            int(large.argmax()),
            "it holds integers over 2**53, which lose their order as floats. Subtract the smallest, or save "
            "their ranks.",
        )
    return values


def _without_thousands_points(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Read 1.020 beside 981 as 1020. Whatever writes 981 with no decimals would write 1.02 for a fraction."""
    whole = r"^\s*([-+]?[1-9]\d{0,2}(\.\d{3})*|0|\D*)\s*$"
    if not (arrow.matches(column[:_GLANCE], whole).all() and _holds(column, b".")):
        return column
    if not (arrow.matches(column, whole) | arrow.to_numpy(column.is_null())).all():
        return column
    pointed = arrow.matches(column, r"\d\.")
    has_hundreds = arrow.matches(column, r"^\s*[-+]?\d{3}\s*$").any()
    if arrow.matches(column, r"\.\d+\.").any() or (has_hundreds and arrow.matches(column, r"\.\d\d0").any()):
        return pc.replace_substring(column, ".", "")
    if has_hundreds and pointed.any() and not arrow.matches(column, r"\d{3}\.").any():
        row = int(pointed.argmax())
        raise BadCell(
            row,
            f"the point in {quoted([column[row].as_py()])} may mark decimals or thousands. "
            "Save the numbers with no thousands separators.",
        )
    return column


def _plain_notation(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Rewrite numbers as spreadsheets show them: 0,25, 1,234.5, 1 234, 25% and −3."""
    text = pc.utf8_normalize(text, "NFKC")
    for pattern, replacement in (
        (r'^"(.*)"$|^tensor\(\[?([^,\]]*).*\)$|^\[\s*([^\s,]+)\s*\]$', r"\1\2\3"),
        (r"(\d)[ '](\d{3})", r"\1\2"),
        ("−", "-"),
        (r"\s*%$", "e-2"),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    commas = arrow.matches(text, ",")
    if not commas.any():
        return text
    grouped = arrow.matches(text, r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$")
    if (commas & ~grouped).any():
        if arrow.matches(text, r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,|$)")[arrow.matches(text, r"\.")].all():
            text = pc.replace_substring(text, ".", "")
        return pc.replace_substring(text, ",", ".")
    if arrow.matches(text, r"\.|,.*,").any():
        return pc.replace_substring(text, ",", "")
    row = int(commas.argmax())
    raise BadCell(
        row,
        f"the comma in {quoted([text[row].as_py()])} may mark decimals or thousands. "
        "Save the numbers with a decimal point and no separators.",
    )


def vectors(column: pa.ChunkedArray) -> NDArray[np.floating[Any]] | None:
    """A matrix from a column that holds a list in each row, or None for any other column."""
    column = arrow.storage(column)
    if pa.types.is_struct(column.type) and column.type.get_field_index("values") >= 0:
        column = pc.struct_field(column, "values")  # a Spark ML vector
    if arrow.is_text(column.type) and arrow.matches(column[:1], r"^\[\s*\S+[\s,]+[^\s\]]+\s*\]$").any():
        column = pc.split_pattern_regex(pc.utf8_trim(tidy(column), "[] "), r"[\s,]+")
    if not arrow.is_list(column.type):
        return None
    lengths = arrow.to_numpy(pc.list_value_length(column))
    width = int(lengths.max(initial=1))
    if width > 2 or ((lengths != width) & (lengths > 0)).any():
        raise BadCell(None, f"it holds up to {width} values a row. Save one, or one for each of two classes.")
    values = numbers(pc.list_flatten(column)).reshape(-1, width)
    matrix = np.full((len(column), width), np.nan, values.dtype)
    matrix[lengths > 0] = values
    return matrix


def list_width(column: pa.ChunkedArray) -> int:
    """Count the entries in the longest row of a column of lists. Any other column gives 0."""
    column = arrow.storage(column)
    return (
        int(arrow.to_numpy(pc.list_value_length(column)).max(initial=0)) if arrow.is_list(column.type) else 0
    )


def entry(column: pa.ChunkedArray, at: int) -> pa.ChunkedArray:
    return pc.list_element(arrow.plain(column), arrow.from_numpy(np.array([at]))[0])


def spelling(value: object) -> str | None:
    """One spelling for a label's value, so that 1, 1.0 and " 1" agree. None is blank."""
    text = unicodedata.normalize("NFKC", str(value)).strip().strip('"')
    if text in MISSING or text.lower() == "nan":
        return None
    with suppress(ValueError):
        return f"{float(text.replace(',', '.').replace('−', '-')) + 0:.15g}"
    return text.casefold()


def is_boolean(value: str | None) -> bool:
    return spelling(value) in family("label.positive", "label.negative")


def class_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A label column with one flat value a row; one-hot pairs give their second."""
    column = arrow.plain(column)
    if (matrix := vectors(column)) is not None:
        return pa.chunked_array([arrow.from_numpy(matrix[:, -1])])
    return column.cast(pa.float32()) if column.type == pa.float16() else column


def labels(column: pa.ChunkedArray, positive: str | None) -> NDArray[np.int8]:
    column = class_column(column)
    if positive is None and pa.types.is_integer(column.type) and not column.null_count:
        values = arrow.to_numpy(column)
        if values.min(initial=0) >= 0 and values.max(initial=0) <= 1:
            return values.astype(np.int8, copy=False)
    distinct, places = arrow.encode(column)
    spellings = [spelling(value) for value in distinct]
    classes = list(dict.fromkeys(text for text in spellings if text is not None))
    ones = family("label.positive")
    known = ones | family("label.negative")
    if positive is not None and (wanted := spelling(positive)) not in ones:
        ones = family("label.negative") if wanted in known else frozenset({wanted or ""})
    shown = [str(distinct[spellings.index(text)]).strip() for text in classes]
    negatives = [text for text in classes if text not in ones]
    # 0 and "false" are one class, but -1 beside 0 and 1 is a third.
    agree = known.issuperset(negatives) and not {"0", "-1"} <= set(negatives)
    if len(classes) > 2 and not (agree or len(negatives) == 1):
        counts = np.bincount(places, minlength=len(distinct))
        rarest = min((at for at, text in enumerate(spellings) if text is not None), key=counts.__getitem__)
        raise BadCell(
            int((places == rarest).argmax()),
            f"a label has two values, and this column has {len(classes)}: {quoted(shown, 5)}. Map them to "
            "0 and 1, leave unknown labels blank, or name another column with --label.",
        )
    if positive is None and not agree:
        raise BadCell(None, f"its values are {quoted(shown)}. Say which label is positive with --positive.")
    if positive is not None and len(negatives) == len(classes) > 1:
        raise BadCell(None, f"its values are {quoted(shown)}. Give one of them to --positive.")
    meaning = [UNLABELLED if text is None else text in ones for text in spellings]
    return np.array(meaning, np.int8)[places]


def ids(column: pa.ChunkedArray, whole_floats: bool) -> pa.ChunkedArray:
    """Integers or text, with null for blank. `whole_floats` says that text such as 12.0 stands for 12."""
    column = arrow.plain(column) if not pa.types.is_binary(column.type) else _hexadecimal(column)
    if pa.types.is_integer(column.type):
        return column
    if pa.types.is_floating(column.type):
        column = arrow.blanked(number_column(column), np.isnan(numbers(column)))
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    if arrow.is_list(column.type) and len(pc.unique(pc.list_value_length(column).drop_null())) == 1:
        with suppress(pa.ArrowException):  # a key of several parts, such as (user, day)
            column = pc.binary_join(column.cast(pa.list_(pa.string())), arrow.texts([", "])[0])
    if pa.types.is_nested(column.type):
        raise BadCell(None, f"it holds {column.type}, not one value a row. Name another column.")
    if not arrow.is_text(column.type):
        try:
            return column.cast(pa.string())
        except pa.ArrowException:
            return _hexadecimal(column)
    if any(map(_may_hold_spaces, column.chunks)):
        column = pc.utf8_trim_whitespace(column)
    if _holds(column, b"\\"):
        column = arrow.blanked(column, arrow.among(column, [_HIVE_NULL]))
    if whole_floats:
        column = pc.replace_substring_regex(column, r"^(-?\d+)[.,]0+$", r"\1")
    return arrow.blanked(column, arrow.to_numpy(pc.binary_length(column), 1) == 0)


def exact_ids(column: pa.ChunkedArray, whole_floats: bool) -> pa.ChunkedArray:
    """This works as `ids` does, but refuses ids that were rounded, since those merge different rows."""
    found = ids(column, whole_floats)
    rounded = np.zeros(0, bool)
    if pa.types.is_floating(column.type):
        rounded = _rounded_floats(arrow.to_numpy(column))
    elif arrow.is_text(found.type) and _holds(found, b".,") and _holds(found, b"eE"):
        rounded = arrow.matches(found, r"^-?\d[.,]\d+([eE]\+\d\d|E(1[6-9]|[2-9]\d))$")
        # R writes the few ids that end in five zeros in this way, and loses nothing.
        if rounded.mean() < 0.01 and arrow.matches(found, r"^\d\.\d{1,4}e\+(0\d|10)$")[rounded].all():
            rounded[rounded] = numbers(found.filter(arrow.from_numpy(rounded))) % 1e5 != 0
    if rounded.any():
        raise BadCell(int(rounded.argmax()), _ROUNDED_IDS)
    return found


def _rounded_floats(values: NDArray[np.floating[Any]]) -> NDArray[np.bool_]:
    """Mark the values that are too large for their type to hold every integer."""
    with np.errstate(over="ignore"):
        large = np.unique(values[np.abs(values) >= np.float32(2**24)])
        was_single = len(large) >= _ENOUGH_IDS and (large.astype(np.float32) == large).all()
    return np.asarray(
        np.abs(values) >= 2.0 ** (np.finfo(np.float32 if was_single else values.dtype).nmant + 1)
    )


def categories(column: pa.ChunkedArray, whole_floats: bool) -> pa.ChunkedArray:
    """This works as `ids` does, but coded text stays coded, and each value is tidied once."""
    if not (pa.types.is_dictionary(column.type) and arrow.is_text(column.type.value_type) and len(column)):
        return ids(column, whole_floats)
    chunks = []
    for chunk in column.chunks:
        # Blanks move into the codes, since Arrow cannot take rows across dictionaries that hold them.
        tidied = ids(pa.chunked_array([chunk.dictionary]), whole_floats).combine_chunks().dictionary_encode()
        chunks.append(pa.DictionaryArray.from_arrays(tidied.indices.take(chunk.indices), tidied.dictionary))
    return pa.chunked_array(chunks)


def _holds(column: pa.ChunkedArray, signs: bytes) -> bool:
    """Whether any of these signs may be in the text. This is far cheaper than a search by row."""
    buffers = {
        chunk.buffers()[2].address: chunk.buffers()[2] for chunk in column.chunks if chunk.buffers()[2]
    }
    return any((np.frombuffer(text, np.uint8) == sign).any() for text in buffers.values() for sign in signs)


def _may_hold_spaces(chunk: pa.Array) -> bool:
    """Far cheaper than trimming, which copies the text. Bytes beyond ASCII are negative here."""
    return bool(np.frombuffer(chunk.buffers()[2] or b"", np.int8).min(initial=127) <= ord(" "))


def _hexadecimal(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text for ids that were saved as bytes or UUIDs."""
    with suppress(pa.ArrowException):
        return column.cast(pa.string())
    values = (
        value.hex() if isinstance(value, bytes) else value and str(value) for value in column.to_pylist()
    )
    return pa.chunked_array([pa.array(values, pa.string())])


def narrowed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text ids as int64, which sorts and joins faster, if each one is written exactly as that integer."""
    if arrow.is_text(column.type):
        with suppress(pa.ArrowInvalid):
            integers = cast_text(column, pa.int64())
            return column if any(map(_has_leading_zero, column.chunks)) else integers
    return column
