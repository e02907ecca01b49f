"""What the CPU can do. Each choice of instructions follows from the features that numba compiles for."""

import ctypes
import os
import sys

from numba import config
from numba.core.codegen import get_host_cpu_features

_chosen = config.CPU_FEATURES  # type: ignore[attr-defined]
_flags = get_host_cpu_features() if _chosen is None else _chosen
_FEATURES = {flag[1:] for flag in _flags.split(",") if flag.startswith("+")}

AVX2 = {"avx2", "fma"} <= _FEATURES
AVX512 = "avx512bw" in _FEATURES
VNNI = ("avx512vnni" if AVX512 else "avxvnni") in _FEATURES
AMX = AVX512 and {"amx-tile", "amx-int8"} <= _FEATURES and sys.platform == "linux"
REGISTER = 16 if AVX512 else 8  # lanes of 32 bits

_ARCH_PRCTL, _REQUEST_PERMISSION, _TILE_DATA = 158, 0x1023, 18  # Linux's Documentation/arch/x86/xstate.rst


def may_use_amx() -> bool:
    """Linux kills a process that uses AMX without asking first. Threads and forked children share the right."""
    if not AMX or os.getenv("TWINSEEK_AMX") == "0":
        return False
    return ctypes.CDLL(None).syscall(*map(ctypes.c_long, (_ARCH_PRCTL, _REQUEST_PERMISSION, _TILE_DATA))) == 0
