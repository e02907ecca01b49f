"""The code for other processors, compiled as they would compile it and run on this one."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.conftest import MINILM
from twinseek.models.int8 import cpu

AVX2 = "avx avx2 fma"
AVX512 = f"{AVX2} avx512f avx512bw avx512dq avx512vl"
KERNEL_TESTS = ["-q", "-p", "no:faulthandler", "tests/models/test_kernels.py", "-k", "every_cpu"]
BESIDE_FLOATS = f"""
from tests.models.texts import ODD, PARAGRAPHS
from twinseek import load_embedder
fast, exact = (load_embedder({MINILM!r}, precision=it) for it in ("int8", "float"))
texts = ODD + PARAGRAPHS[:8]
print(type(fast._encoder()._run).__name__, (fast.embed_documents(texts) * exact.embed_documents(texts)).sum(1).min())
"""
EMULATED = """
import ctypes, sys, pytest
from twinseek.models.int8 import runtime
emulator = ctypes.CDLL(sys.argv[1])
emulator.install()
runtime.may_use_amx = lambda: True
assert pytest.main(sys.argv[2:]) == 0
assert ctypes.c_long.in_dll(emulator, "products").value > 1000
"""


def posing_as(name, features, *further):
    if missing := set(features.split()) - cpu._FEATURES:
        pytest.skip(f"this CPU lacks {missing}")
    flags = ",".join([*(f"+{feature}" for feature in features.split()), *further])
    return {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": flags, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}


@pytest.mark.parametrize(
    ("name", "features"), [("haswell", AVX2), ("x86-64-v3", f"{AVX2} avxvnni"), ("skylake-avx512", AVX512)]
)
def test_the_kernels_pass_on(name, features, python):
    assert "7 passed" in python("-m", "pytest", *KERNEL_TESTS, **posing_as(name, features))


@pytest.mark.parametrize(
    ("name", "features", "runtime"), [("haswell", AVX2, "Int8Runtime"), ("generic", "", "FloatRuntime")]
)
def test_a_real_model_keeps_its_vectors_on(name, features, runtime, python):
    chosen, cosine = python("-c", BESIDE_FLOATS, **posing_as(name, features)).split()
    assert chosen == runtime
    assert float(cosine) >= 0.998


@pytest.mark.skipif(cpu.AMX or not shutil.which("cc"), reason="AMX is real here, or there is no C compiler")
def test_the_kernels_pass_on_emulated_amx(python, tmp_path):
    variables = posing_as("sapphirerapids", f"{AVX512} avx512vnni avx512vbmi2 gfni", "+amx-tile,+amx-int8,-avx512fp16")
    emulator = tmp_path / "amx.so"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", emulator, Path(__file__).with_name("amx.c")], check=True)
    assert "7 passed" in python("-c", EMULATED, emulator, *KERNEL_TESTS, **variables)
    # The system refuses AMX here, as an old kernel or a sandbox may on a CPU that has it.
    assert "7 passed" in python("-m", "pytest", *KERNEL_TESTS, **variables)
