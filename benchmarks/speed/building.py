"""Building from given vectors, each engine in a process of its own: time, private memory and disk."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

from .engines import ENGINES, LanceDB, Twinseek
from .workload import Workload


def private_megabytes(process):
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6


def in_new_process(module, workload, *arguments):
    """Run a module on the workload. Gives its output, and its peak of private memory."""
    command = [sys.executable, "-m", module, *map(str, [*workload.arguments, *arguments])]
    peak = 0.0
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            peak = max(peak, private_megabytes(process))
            time.sleep(0.05)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return process.stdout.read(), peak


def build(engine, workload):
    folder = workload.folder(engine.name)
    shutil.rmtree(folder, ignore_errors=True)
    assert len(workload.vectors) == workload.size  # made before the clock starts
    seconds, peak = in_new_process(__name__, workload, engine.name)
    disk = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return {"engine": engine.name, "seconds": float(seconds), "peak private MB": peak, "disk MB": disk / 1e6}


def warm(folder):
    """Bring an index into the operating system's cache."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            while file.read(1 << 22):
                pass


def opened(engine, workload):
    if not workload.folder(engine.name).exists():
        build(engine, workload)
    warm(workload.folder(engine.name))
    return engine(workload.folder(engine.name))


def run(workload):
    return [build(engine, workload) for engine in (Twinseek, LanceDB)]  # the others are built once, when first needed


if __name__ == "__main__":
    corpus, queries, size, name = sys.argv[1:]
    workload, start = Workload(corpus, queries, int(size)), time.perf_counter()
    ENGINES[name].build(workload.folder(name), workload.batches())
    print(time.perf_counter() - start)
