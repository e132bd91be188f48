"""The roles that a column can play. Flags, keywords, `diagnose.toml` and the reader all follow this list."""

from dataclasses import dataclass
from typing import Literal

# How a column is converted. The last three stay Arrow columns, and the others become NumPy arrays.
Holds = Literal[
    "labels", "scores", "weights", "times", "clock", "gains", "marks", "ids", "categories", "features"
]
NO_COLUMN = "none"  # given for an optional role, it turns the search for one off


@dataclass(frozen=True)
class Role:
    name: str  # also its flag, its keyword and its key in `diagnose.toml`
    holds: Holds
    help: str = ""  # a role with no help has no flag
    plain: str = ""  # the column's name in a folder that `save_run` wrote
    saved_as: str = ""  # the keyword of `save_run`
    several: bool = False  # its columns keep the user's names
    shared: bool = False  # its column may play another role too
    section: str = "columns"  # of `diagnose.toml`
    choices: tuple[str, ...] = ()  # values of its flag that name no column


ROLES = {
    role.name: role
    for role in (
        Role("label", "labels", "The outcome.", "label", "labels"),
        Role("score", "scores", "The model's output.", "score", "scores"),
        Role("group", "ids", "A user, query or cohort, for GAUC.", "user_id", "groups", several=True),
        Role("item", "ids", "The thing shown.", "item_id", "items", several=True),
        Role("id", "ids", "Identifies a row across files.", "row_id", "row_ids"),
        Role("weight", "weights", "Row weights.", "weight", "weights"),
        Role(
            "gauc_weight",
            "weights",
            "Weighs each group in GAUC; or impressions (the default), clicks or uniform.",
            shared=True,
            section="measure",
            choices=("impressions", "clicks", "uniform"),
        ),
        Role("time", "times", "When the row happened.", "timestamp", "timestamps"),
        Role("slice", "categories", "Compare AUC across its values.", several=True, shared=True),
        Role("position", "categories", "Where the row was shown.", "position", "positions", shared=True),
        Role("bid", "features", "What a positive is worth.", "bid", "bids", shared=True),
        Role("given", "labels", "Judge only the rows where this label is positive.", shared=True),
        Role("other_label", "labels", several=True, shared=True),  # the rows may show that one is given
        Role("other_score", "scores", several=True, shared=True),  # by the name of its label
        Role("condition", "labels", shared=True),  # where it is not positive, the label may be -1
        Role("grade", "gains"),  # the label's own number, where `--positive` cuts it
        Role("indeterminate", "marks"),  # the label is neither `--positive` nor `--negative`
        Role("clock", "clock"),  # the time as the file's own clock shows it, where that is not UTC
        Role("feature", "features", several=True),
        Role("identifier", "features", several=True),  # ids, dates and free text that training rows share
    )
}
