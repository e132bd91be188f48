import pytest

from diagnose.datatypes.estimate import Estimate
from diagnose.wording.numbers import FILTERS


@pytest.mark.parametrize(
    ("name", "arguments", "text"),
    [
        ("auc", [0.75979], "0.760"),
        ("auc", [0.99004, 0.99], "0.99004"),
        ("auc", [0.5, 0.5], "0.500"),
        ("auc", [-0.0001], "0.000"),
        ("signed", [0.0123], "+0.012"),
        ("signed", [-0.00004], "−0.0000"),
        ("signed", [1e-17], "0.000"),
        ("percent", [0.172], "17%"),
        ("percent", [0.00478], "0.48%"),
        ("percent", [0.0504, 0.05], "5.04%"),
        ("percent", [0.99999], "99.999%"),
        ("percent", [1.6e-8], "<0.001%"),
        ("percent", [0], "0%"),
        ("percent", [1], "100%"),
        ("points", [0.034], "3.4"),
        ("number", [0.041234], "0.0412"),
        ("number", [1250.3], "1,250"),
        ("number", [-2.5e-9], "−2.5e-09"),
        ("number", [1.5004, 1.5], "1.5004"),
        ("exact", [-1250.125], "-1250.125"),
        ("count", [22027.0], "22,027"),
        ("rough", [341_234], "350,000"),
        ("rough", [7], "7"),
        ("interval", [Estimate(0.76, 0.674, 0.846)], "[0.674, 0.846]"),
        ("interval", [Estimate(0.76, 0.7598, 0.7602)], "[0.7598, 0.7602]"),
        ("interval", [Estimate(0.76)], ""),
        ("with_interval", [Estimate(0.01, -0.002, 0.02), "signed"], "+0.010 [−0.002, +0.020]"),
        ("with_interval", [Estimate(0.0003, -0.0002, 0.0011), "signed"], "+0.0003 [−0.0002, +0.0011]"),
        ("with_interval", [Estimate(0.76)], "0.760"),
    ],
)
def test_form(name, arguments, text):
    assert FILTERS[name](*arguments) == text
