"""Simulated rows with known scores, for runs with several tasks, samples and models."""

import numpy as np
import pandas as pd
from scipy.special import expit


def scored(rows=3000, seed=0, noise=0.0, shift=-1.0):
    """Calibrated scores, made worse by `noise`. One seed gives the same rows and labels."""
    random = np.random.default_rng(seed)
    logits = 1.4 * random.normal(size=rows) + shift
    labels = (random.random(rows) < expit(logits)).astype(int)
    scores = expit((logits - shift + noise * random.normal(size=rows)) / (1 + noise**2 / 2) + shift)
    return pd.DataFrame({"row_id": np.arange(rows) + seed * 10**6, "label": labels, "score": scores})


def funnel(rows=8000, conversion_noise=0.0, click_noise=0.0):
    """Clicks, conversions that follow only a click, and likes."""
    click, conversion, like = scored(rows, 1, click_noise), scored(rows, 2, conversion_noise), scored(rows, 3)
    return pd.DataFrame(
        {
            "row_id": click.row_id,
            "click": click.label,
            "conversion": click.label * conversion.label,
            "like": like.label,
            "pctr": click.score,
            "pcvr": conversion.score,
            "like_pred": like.score,
        }
    )


def raised(report):
    return {finding.rule: finding.status for finding in report.findings if finding.status in ("warn", "fail")}


def auc_of(report):
    return report.facts.ranking.auc.value
