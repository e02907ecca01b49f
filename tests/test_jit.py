import subprocess
import sys

_WORK = """
import sys, tempfile
from tests.samples import corpus
from twinseek import Index

with tempfile.TemporaryDirectory() as folder, Index(folder, model=None) as index:
    documents = corpus(13_000)
    index.add(documents)
    index.delete(["d1"])
    index.add(documents[:2])
    text, vector = documents[5]["text"], documents[5]["vector"]
    for query, where in [(text, None), (f'"{text}"', {"number": {"$lt": 9}})]:
        assert index.context(query, vector=vector, where=where, diversity=0.5).sources[0].id == "d5"
print("numba.np.arraymath" in sys.modules)
"""


def test_kernels_from_the_cache_work_without_what_compiles_them():
    for _ in range(2):  # the first run may have to compile
        done = subprocess.run([sys.executable, "-c", _WORK], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "False"
