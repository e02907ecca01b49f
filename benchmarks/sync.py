"""What sync costs beside embedding: `python -m benchmarks.sync [FOLDER ...]`.

It times a sync of 10,000 unchanged files. For each format in the given folders, it then times reading and chunking
against embedding, on a sample of the files.
"""

import argparse
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep

from twinseek import Index, load_embedder
from twinseek.ingest.chunking import chunk
from twinseek.ingest.readers import read_document, reader_for
from twinseek.settings import PASSAGE_SIZE

from .sets import GRANITE
from .speed.timing import seconds
from .tables import print_table

FILES = 10_000
_SAMPLE_FILES, _EMBEDDED = 40, 150


def unchanged():
    with TemporaryDirectory() as temporary:
        folder, location = Path(temporary, "notes"), Path(temporary, "kb")
        for number in range(FILES):
            (file := folder / f"{number % 100}/{number}.md").parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"# Note {number}\n\nThe part KT-{number} is in stock.\n")
        sleep(0.1)
        with Index(location, model=None) as index:  # an unchanged folder never needs the model
            first = seconds(lambda: index.sync(folder))
            library = min(seconds(lambda: index.sync(folder)) for _ in range(5))
        command = [sys.executable, "-m", "twinseek.cli", "sync", location, folder]
        whole = min(seconds(lambda: subprocess.run(command, check=True, capture_output=True)) for _ in range(5))
    row = {"first sync, no model, s": first, "unchanged, index.sync, s": library, "unchanged, whole command, s": whole}
    print_table(f"{FILES:,} files", [row])


def share(reader, files, model):
    """Embedding is timed on evenly spaced passages, and scaled by the number of tokens."""
    contents = {file.name: file.read_bytes() for file in files[:: -(-len(files) // _SAMPLE_FILES)]}
    chunk([read_document(files[0].read_bytes(), files[0].name)], PASSAGE_SIZE, model)  # imports
    documents, chunked = [], []
    reading = seconds(lambda: documents.extend(read_document(data, name) for name, data in contents.items()))
    chunking = seconds(lambda: chunked.extend(chunk(documents, min(PASSAGE_SIZE, model.window), model)))
    texts = [passage.content for passages in chunked for passage in passages]
    sample = texts[:: -(-len(texts) // _EMBEDDED)]
    scale = sum(model.count_tokens(texts)) / sum(model.count_tokens(sample))
    embedding = scale * seconds(lambda: model.embed_documents(sample))
    return {
        "reader": reader,
        "MB": sum(map(len, contents.values())) / 1e6,
        "passages": f"{len(texts):,}",
        "reading, s": reading,
        "chunking, s": chunking,
        "embedding, s": embedding,
        "share": f"{(reading + chunking) / embedding:.1%}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--model", default=GRANITE)
    options = parser.parse_args()
    unchanged()
    files = defaultdict(list)
    for file in sorted(file for folder in options.folders for file in folder.rglob("*") if file.is_file()):
        if reader := reader_for(file.name):
            files[reader].append(file)
    if files:
        model = load_embedder(options.model)
        model.embed_documents(["a first call compiles the model"] * 32)
        print_table(options.model, [share(reader, files[reader], model) for reader in sorted(files)])


if __name__ == "__main__":
    main()
