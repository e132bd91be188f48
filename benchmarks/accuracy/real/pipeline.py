"""Train a scikit-learn model on a table, and save its run as a team would."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, SplineTransformer, StandardScaler

import diagnose

MODELS = ("trees", "logistic")
Scorer = Callable[[pd.DataFrame], pd.DataFrame]


def features_of(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows.columns if name not in ("label", "date", "score")]


def auc(rows: pd.DataFrame) -> float:
    return float(roc_auc_score(rows["label"], rows["score"]))


def train(kind: str, rows: pd.DataFrame) -> Scorer:
    """Give a function that adds the trained model's scores to any rows."""
    names = features_of(rows)
    numbers = [name for name in names if pd.api.types.is_numeric_dtype(rows[name])]
    texts = [name for name in names if name not in numbers]
    if kind == "trees":
        coder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=200)
        columns = make_column_transformer((coder, texts), ("passthrough", numbers))
        learner: Any = HistGradientBoostingClassifier(
            max_iter=60,
            max_leaf_nodes=10,
            categorical_features=list(range(len(texts))) or None,
            random_state=0,
        )
    else:
        rich = [name for name in numbers if rows[name].nunique() > 10]
        splines = SplineTransformer(n_knots=5, degree=1, knots="quantile")
        columns = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), texts),
            (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), numbers),
            (make_pipeline(SimpleImputer(), splines), rich),
        )
        learner = LogisticRegression(solver="newton-cholesky")
    model = make_pipeline(columns, learner).fit(rows[names], rows["label"])
    return lambda other: other.assign(score=model.predict_proba(other[names])[:, 1])


@dataclass
class Pipeline:
    """One table with one kind of model, trained once."""

    kind: str
    training: pd.DataFrame
    validation: pd.DataFrame
    segment: str

    @cached_property
    def score(self) -> Scorer:
        return train(self.kind, self.training)

    @cached_property
    def healthy(self) -> pd.DataFrame:
        return self.score(self.validation)

    @cached_property
    def by_importance(self) -> list[str]:
        """Order the features by the AUC that is lost when each is shuffled."""
        rows = self.validation[:4000]
        return sorted(
            features_of(rows),
            key=lambda name: auc(self.score(rows.assign(**{name: np.roll(rows[name].to_numpy(), 1)}))),
        )

    def is_number(self, name: str) -> bool:
        return pd.api.types.is_numeric_dtype(self.training[name])


@dataclass
class Saved:
    """A run's tables, with the truth about it."""

    validation: pd.DataFrame
    training: pd.DataFrame | None = None
    baseline: pd.DataFrame | None = None
    served: pd.DataFrame | None = None
    rule: str | None = None
    column: str | None = None
    place: set[str] = field(default_factory=set)  # the columns that `where` must name
    cost: float = 0.0  # AUC with the fault mended, less AUC with it
    about: str = ""

    def check(self, folder: Path) -> diagnose.Report:
        tables = {"run/val": self.validation, "run/train": self.training, "run/online": self.served}
        for name, rows in (tables | {"baseline/val": self.baseline}).items():
            if rows is not None:
                (folder / name).parent.mkdir(exist_ok=True)
                rows.to_parquet(folder / f"{name}.parquet", index=False)
        baseline = None if self.baseline is None else folder / "baseline"
        return diagnose.check(folder / "run", baseline, label=None if "label" in self.validation else "none")
