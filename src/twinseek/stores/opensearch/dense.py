"""The vector channel: the k-NN plugin's graph, or an exact scan by script."""

import numpy as np

from .cluster import Json
from .filtering import Translated, matching
from .layout import PASSAGES

_LEAST_EF_SEARCH = 256

# One text for every query, so the server compiles it once. Each pair of bytes is a float16, whose bits are moved to
# their places in a float32; that divides it by 2^112. A score may not be negative, so it is the cosine plus 2.
_COSINE = """
BytesRef stored = doc['vector'].value;
byte[] bytes = stored.bytes;
List query = params.query;
int at = stored.offset, count = query.size();
double sum = 0;
for (int i = 0; i < count; i++) {
  sum += (double) query.get(i) * Float.intBitsToFloat((bytes[at + 1] << 21 | (bytes[at] & 255) << 13) & ~0x70000000);
  at += 2;
}
return 2 + sum * 5.192296858534828e33;
"""


def exact_query(vector: np.ndarray, where: Translated) -> Json:
    script = {"source": _COSINE, "params": {"query": vector.astype(np.float64)}}
    return {"script_score": {"query": matching(PASSAGES, *where.queries), "script": script}}


def graph_query(vector: np.ndarray, k: int, where: Translated) -> Json:
    """The filter stands inside the clause. Beside it, it would apply after the k nearest had been chosen."""
    clause = {"vector": vector.tolist(), "k": k, "method_parameters": {"ef_search": max(2 * k, _LEAST_EF_SEARCH)}}
    return {"knn": {"graph": clause | ({"filter": matching(*where.queries)} if where.queries else {})}}
