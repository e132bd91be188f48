"""Set NumPy up for this processor. It takes effect only before NumPy is imported."""

import os
import re
from contextlib import suppress
from pathlib import Path


def up_to_avx2() -> str:
    """NumPy renamed its features in 2.4, and warns of any name that it does not know."""
    from importlib.metadata import version

    is_renamed = tuple(map(int, version("numpy").split(".")[:2])) >= (2, 4)
    return "X86_V3" if is_renamed else "SSSE3 SSE41 POPCNT SSE42 AVX F16C FMA3 AVX2"


def numpy_settings(cpu_info: str) -> dict[str, str]:
    # Our own threads fill the cores, and starting BLAS's would only delay the run.
    settings = {"OPENBLAS_NUM_THREADS": "1"}
    # Zen 4 microcodes the store that NumPy's AVX-512 sort relies on, so AVX2 sorts five times as fast.
    is_zen4 = re.search(r"AuthenticAMD\s+cpu family\s*: 25\b.*\bavx512f\b", cpu_info, re.DOTALL)
    if is_zen4 and "NPY_DISABLE_CPU_FEATURES" not in os.environ:  # NumPy refuses both variables at once
        settings["NPY_ENABLE_CPU_FEATURES"] = up_to_avx2()
    return settings


def prepare_numpy() -> None:
    """Set NumPy up in a process of our own. What the user has set stands."""
    cpu_info = ""
    with suppress(OSError), Path("/proc/cpuinfo").open() as file:
        cpu_info = file.read(4096)  # the first core
    for name, value in numpy_settings(cpu_info).items():
        os.environ.setdefault(name, value)
