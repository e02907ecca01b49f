"""Cosine on stored vectors, which are unit float16 rows. Numba has no float16, so kernels read their bits."""

import numpy as np

from .jit import simd_kernel
from .prefetch import AHEAD, prefetch

HALF_SCALE = np.float32(2.0**112)  # what `shifted_half` leaves out


def cosines(vectors: np.ndarray, query: np.ndarray) -> np.ndarray:
    """The cosine of each row to a unit float32 vector. Equal rows give equal results, wherever they stand."""
    return dot_rows(half_bits(vectors), np.arange(len(vectors)), query)


def half_bits(vectors: np.ndarray) -> np.ndarray:
    """The form in which kernels take vectors: read-only, like a mapped file, so that each is compiled once."""
    bits = np.ascontiguousarray(vectors).view(np.uint16)
    bits.flags.writeable = False
    return bits


@simd_kernel
def shifted_half(bits: np.uint16) -> np.float32:
    """A float16 divided by HALF_SCALE: its sign, exponent and fraction moved to their places in a float32."""
    return np.uint32((np.int32(np.int16(bits)) << 13) & 0x8FFFE000).view(np.float32)


@simd_kernel
def dot_rows(bits: np.ndarray, rows: np.ndarray, query: np.ndarray) -> np.ndarray:
    scaled = query * HALF_SCALE
    scores = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        later = rows[min(i + AHEAD, len(rows) - 1)]
        if later - rows[i] != AHEAD:  # neighbouring rows come by themselves
            prefetch(bits, later * len(query), (later + 1) * len(query), False)
        vector = bits[rows[i]]
        total = np.float32(0)
        for d in range(len(vector)):
            total += shifted_half(vector[d]) * scaled[d]
        scores[i] = total
    return scores


@simd_kernel
def moments(bits: np.ndarray, query: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The mean and deviation of the rows' cosines to the query, and the mean of the rows."""
    scores, centre = dot_rows(bits, np.arange(len(bits)), query), np.zeros(bits.shape[1], np.float32)
    mean = variance = 0.0
    for i in range(len(bits)):
        mean += scores[i]
        for d in range(len(centre)):
            centre[d] += shifted_half(bits[i, d]) * HALF_SCALE
    mean /= len(bits)
    for score in scores:
        variance += (score - mean) ** 2
    for d in range(len(centre)):
        centre[d] /= len(bits)
    return mean, np.sqrt(variance / len(bits)), centre
