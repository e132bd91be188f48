import os
import platform
import subprocess
import sys

import pytest

from diagnose.command.processor import numpy_settings, up_to_avx2

ENABLE = "NPY_ENABLE_CPU_FEATURES"


def cpu_info(vendor, family, flags):
    return (
        f"vendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: 17\nflags\t\t: fpu avx2 {flags} sha_ni\n"
    )


@pytest.mark.parametrize(
    ("info", "limited"),
    [
        (cpu_info("AuthenticAMD", 25, "avx512f"), True),
        (cpu_info("AuthenticAMD", 25, ""), False),
        (cpu_info("AuthenticAMD", 26, "avx512f"), False),
        (cpu_info("GenuineIntel", 6, "avx512f"), False),
        ("", False),
    ],
)
def test_only_zen_4_is_held_to_avx2(info, limited, monkeypatch):
    monkeypatch.delenv("NPY_DISABLE_CPU_FEATURES", raising=False)
    assert (ENABLE in numpy_settings(info)) == limited


def test_a_users_own_choice_of_features_stands(monkeypatch):
    monkeypatch.setenv("NPY_DISABLE_CPU_FEATURES", "AVX512_SPR")
    assert ENABLE not in numpy_settings(cpu_info("AuthenticAMD", 25, "avx512f"))


def test_numpy_starts_quietly_once_prepared():
    code = "from diagnose.command.processor import prepare_numpy; prepare_numpy(); import numpy"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NPY_")}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the features are those of x86")
def test_numpy_knows_every_feature_that_is_named():
    environment = os.environ | {ENABLE: up_to_avx2()}
    subprocess.run([sys.executable, "-W", "error", "-c", "import numpy"], env=environment, check=True)
