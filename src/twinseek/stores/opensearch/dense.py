"""The vector channel: the k-NN plugin's graph, or an exact scan by script."""

import numpy as np

from .cluster import Json
from .filtering import Translated, matching
from .layout import PASSAGES

_LEAST_EF_SEARCH = 256

# The query travels as a string, a character for each number, which a script reads over three times as fast as a list.
# Its steps are finer than those of the stored vectors, and its characters stay below the surrogates.
_ZERO, _STEPS = 27_500, 27_000

# One text for every query, so the server compiles it once. Each pair of bytes is a float16, whose bits are moved to
# their places in a float32, which divides it by 2^112. A score may not be negative, so it is the cosine plus 2.
_COSINE = f"""
BytesRef stored = doc['vector'].value;
byte[] bytes = stored.bytes;
String query = params.query;
int start = stored.offset, count = query.length();
float sum = 0;
for (int i = 0; i < count; i++) {{
  int at = start + 2 * i, bits = (bytes[at + 1] << 21 | (bytes[at] & 255) << 13) & ~0x70000000;
  sum += ((int) query.charAt(i) - {_ZERO}) * Float.intBitsToFloat(bits);
}}
return 2 + sum * (double) params.scale;
"""


def exact_query(vector: np.ndarray, where: Translated) -> Json:
    step = float(np.abs(vector).max()) / _STEPS
    query = (np.rint(vector / step) + _ZERO).astype("<u2").tobytes().decode("utf-16-le")
    script = {"source": _COSINE, "params": {"query": query, "scale": step * 2.0**112}}
    return {"script_score": {"query": matching(PASSAGES, *where.queries), "script": script}}


def graph_query(vector: np.ndarray, k: int, where: Translated) -> Json:
    """The filter stands inside the clause. Beside it, it would apply after the k nearest had been chosen."""
    clause = {"vector": vector.tolist(), "k": k, "method_parameters": {"ef_search": max(2 * k, _LEAST_EF_SEARCH)}}
    return {"knn": {"graph": clause | ({"filter": matching(*where.queries)} if where.queries else {})}}
