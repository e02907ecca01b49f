"""One search from a new process with warm caches, beside a script that uses sentence-transformers and LanceDB."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median

from ..sets import MINILM
from .building import opened
from .engines import LanceDB
from .throughput import with_model
from .timing import seconds

_SCRIPT = """
import sys, lancedb
from sentence_transformers import SentenceTransformer
folder, model, text = sys.argv[1:]
vector = SentenceTransformer(model, local_files_only=True).encode(text)
table = lancedb.connect(folder).open_table("passages")
print(table.search(query_type="hybrid").vector(vector).text(text).distance_type("cosine").limit(10).to_arrow()["text"])
"""
_RUNS = 5


def run(workload):
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(MINILM)  # downloads what the script needs
    opened(LanceDB, workload)
    twinseek, query = Path(sys.executable).with_name("twinseek"), workload.queries[0]
    commands = {
        "twinseek --help": [twinseek, "--help"],
        "twinseek search": [twinseek, "search", with_model(workload).location, query],
        "sentence-transformers and LanceDB": [sys.executable, "-c", _SCRIPT, workload.folder("LanceDB"), MINILM, query],
    }
    start = partial(subprocess.run, check=True, capture_output=True)
    return [
        {"command": name, "seconds": median([seconds(partial(start, command)) for _ in range(_RUNS + 1)][1:])}
        for name, command in commands.items()
    ]
