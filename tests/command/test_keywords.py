import numpy as np
import pytest

import diagnose

ROWS = {"label": [0, 1, 0, 1], "score": [0.1, 0.8, 0.3, 0.6]}


@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        ("lower_is_positive", "no"),
        ("label", 1),
        ("weight", np.ones(4)),
        ("group", np.arange(4)),
        ("slice", 0),
        ("set", "loss=bpr"),
        ("policy", {"fail_on": "warn"}),
    ],
)
def test_a_keyword_of_the_wrong_type_is_named(keyword, value):
    with pytest.raises(diagnose.InputError, match=f"^{keyword} must be"):
        diagnose.check(ROWS, **{keyword: value})
