import pytest

from diagnose.stats import sorted_classes
from diagnose.support import threads
from tests.stats.samples import CASES, draw


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """Make small samples cross the block boundaries that large ones do."""
    monkeypatch.setattr(threads, "BLOCK_ROWS", 128)
    monkeypatch.setattr(sorted_classes, "EDGES_A_BLOCK", 64)


@pytest.fixture(params=CASES, ids=lambda case: "-".join(map(str, case)))
def sample(request):
    return draw(*request.param)
