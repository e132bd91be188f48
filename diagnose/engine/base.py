"""What `measure` asks of the place where rows are held: joins from a `Backend`, sums from its `Engine`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol, TypeVar

from diagnose.datatypes.table import Field, Held, Table, TableKey
from diagnose.engine.views import Splitter, View
from diagnose.stats.arrays import Bools, Floats
from diagnose.stats.sorted_classes import Order
from diagnose.stats.sums import SumsByKey

Sums = TypeVar("Sums")
Item = TypeVar("Item")
SPARK_FRAMES = {"pyspark.sql.dataframe.DataFrame", "pyspark.sql.connect.dataframe.DataFrame"}


def is_spark_frame(source: object) -> bool:
    """This avoids importing pyspark, which is optional and slow to import."""
    return any(f"{kind.__module__}.{kind.__name__}" in SPARK_FRAMES for kind in type(source).__mro__)


def label_field(score: Field) -> Field:
    return Field.of("label of", score)


def rows_field(key: Field) -> Field:
    return Field.of("rows of", key)


def popularity_field(key: Field) -> Field:
    return Field.of("popularity of", key)


class Engine(Protocol):
    """Sums over a fixed set of scored tables. Row ids and features are left to the `Backend`."""

    def parallel_map(self, work: Callable[[Item], Sums], items: Iterable[Item]) -> list[Sums]:
        """Run work that asks for sums side by side, so that it shares sorts or passes."""

    def in_file_order(self, table: TableKey) -> Table | None:
        """Give the whole table, if it is held in one place."""

    def scan(self, sums_of: Callable[[Table], Sums], table: TableKey) -> Sums:
        """Add up the sums over any split of the table."""

    def sum(self, sums_of: Callable[..., Sums], *views: View) -> Sums:
        """Add up the sums over shards that hold whole groups. `sums_of` takes one `Rows` for each view."""

    def sum_by(
        self,
        sums_of: Callable[..., Sums],
        splitter: Splitter,
        *views: View,
        codes: Sequence[int] | None = None,
    ) -> list[Sums]:
        """Give `sum` for each segment, or those with these codes, from one pass over the rows."""

    def sum_across(
        self,
        part_of: Callable[..., Item],
        sums_of: Callable[[list[Item]], Sums],
        splitter: Splitter,
        *views: View,
    ) -> Sums:
        """Add up sums that need every segment of a shard at once. `part_of` first digests each one."""

    def order(self, view: View) -> Order: ...

    def quantiles_by(self, levels: Sequence[float], splitter: Splitter, view: View) -> list[Floats]:
        """Give each segment's quantiles of the score. The levels must be deciles."""


class Backend(Protocol[Held]):
    """Operations on tables wherever they are held. Each gives a new table, and none changes one."""

    def engine(self, tables: Mapping[TableKey, Held]) -> Engine: ...

    def scan(self, sums_of: Callable[[Table], Sums], table: Held) -> Sums:
        """Add up the sums over any split of the table, with all of its fields."""

    def transform(self, table: Held, change: Callable[[Table], Table]) -> Held:
        """Change the columns of any split of the table. The rows must stay."""

    def numbered(self, table: Held) -> Held:
        """Add `ROW`, if the rows are still in the order of their file."""

    def filter(self, table: Held, keep: Callable[[Table], Bools]) -> Held: ...

    def count_distinct(self, table: Held, keys: Sequence[Field]) -> tuple[int, int]:
        """Count the rows whose first key is not blank, and the different keys that they hold."""

    def commonest(self, table: Held, field: Field, limit: int) -> tuple[list[str | None], int]:
        """List values as text, by falling count of usable rows and then by text, and count all values."""

    def same_order(self, left: Held, right: Held, keys: Sequence[Field]) -> bool:
        """Say whether two tables agree, row for row, on the keys and on known labels.

        With no keys and no row that both label, nothing shows that they do.
        """

    def mark(self, left: Held, right: Held, new: Field, keys: Sequence[Field]) -> Held:
        """Add whether a row on the right has the same keys. A blank equals a blank."""

    def match(self, left: Held, right: Held, new: Field, keys: Sequence[Field] | None) -> Held:
        """Add the lowest score, else NaN, and in `label_field` the highest label, of rows with the same keys.

        A row whose first key is blank matches nothing. With no keys, rows match by file order.
        """

    def count_by(self, table: Held, key: Field) -> tuple[Held, SumsByKey]:
        """Count usable rows by key, and also give the number of keys of each size.

        This adds `rows_field`, and `popularity_field`: the key's positives for each negative, else 0.
        """
