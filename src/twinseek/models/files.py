"""Finds a model's files: in a folder, in the Hugging Face cache, or by downloading them."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import xxhash

from ..errors import InvalidInput, ModelError

WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{40}")
_MARKS = ("config.json", "modules.json")  # a model has at least one of these
_TOKENIZER_FILES = ("tokenizer_config.json", TOKENIZER)
_SETTINGS = (
    *_TOKENIZER_FILES,
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
    "modules.json",  # last: it marks the others as fetched
)


@dataclass(frozen=True)
class ModelFiles:
    """One version of a model. `name` is its hub name or absolute path; `revision`, its commit or a digest."""

    name: str
    revision: str
    folder: Path

    @property
    def on_hub(self) -> bool:
        return self.name != str(self.folder)

    @property
    def is_classifier(self) -> bool:
        return "ForSequenceClassification" in str(self.read("config.json").get("architectures"))

    def read(self, file: str) -> Any:
        """The content of a JSON file; empty if the model has no such file."""
        try:
            content = json.loads((self.folder / file).read_bytes())
        except FileNotFoundError:
            return {}
        except (OSError, ValueError) as error:
            raise self.damaged(file, error) from error
        if not isinstance(content, list if file == "modules.json" else dict):
            raise self.damaged(file, "it holds another kind of JSON value")
        return content

    def fetch(self, file: str) -> bool:
        """Download a file unless it is here already, and say whether the model has it."""
        absent = self.folder.parent.parent / ".no_exist" / self.revision / file  # the hub client's own marker
        if self.on_hub and not (self.folder / file).exists() and not absent.exists():  # noqa: SIM102
            if _download(self.name, self.revision, file) is None:
                with suppress(OSError):  # the client leaves the marker out when a mirror's 404 names no commit
                    absent.parent.mkdir(parents=True, exist_ok=True)
                    absent.touch()
        return (self.folder / file).exists()

    def damaged(self, file: str, error: Exception | str) -> ModelError:
        return ModelError(f"cannot read {self.folder / file} ({error}); delete the model's folder and fetch it again")


def locate(name: str | os.PathLike[str], revision: str | None = None) -> ModelFiles:
    """A model's settings and tokenizer, on disk. A model that was downloaded before needs no network."""
    if not isinstance(name, str | os.PathLike) or not os.fspath(name):
        raise InvalidInput(f"a model is named by a hub name or a folder, not by {name!r}")
    name = os.fspath(name)
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 - an unknown user is no error here
    pinned_on_hub = bool(_COMMIT.fullmatch(revision or ""))
    if not pinned_on_hub and any(os.path.isfile(folder / mark) for mark in _MARKS):  # noqa: PTH113 - never raises
        return _in_folder(folder.resolve(), revision)
    if "://" in name:
        raise ModelError("a model name cannot be a URL; for an endpoint use OpenAIEmbedder or EndpointReranker")
    if not _HUB_NAME.fullmatch(name):
        raise ModelError(f"{name!r} is neither a folder with a model's config.json nor a hub name like 'owner/model'")
    files = _in_cache(name, revision or "main")
    if files is None:
        config = next(filter(None, (_download(name, revision, mark) for mark in _MARKS)), None)
        if config is None:
            raise ModelError(f"{name} is neither a folder nor a model on the hub; check the name and the revision")
        files = ModelFiles(name, config.parent.name, config.parent)
    wanted = _TOKENIZER_FILES if files.is_classifier else _SETTINGS
    if not all((files.folder / file).exists() for file in (wanted[-1], TOKENIZER)):
        for file in wanted:
            files.fetch(file)
    return files


def _in_folder(folder: Path, revision: str | None) -> ModelFiles:
    patterns = ("config.json", *_SETTINGS, "*.safetensors", "*.bin", "*/*.safetensors")
    paths = [path for pattern in patterns for path in sorted(folder.glob(pattern))]
    try:
        digest = _digest(
            *((path, path.stat().st_size, path.stat().st_ctime_ns, path.stat().st_mtime_ns) for path in paths)
        )
    except OSError as error:
        raise ModelError(f"cannot read {error.filename} ({error.strerror}); check the model's folder") from error
    if revision not in (None, digest):
        raise ModelError(
            f"the model in {folder} has changed (revision {digest}, not {revision}); "
            "restore its files, or index the documents again with the new ones"
        )
    return ModelFiles(str(folder), digest, folder)


@lru_cache(maxsize=16)
def _digest(*stamped: tuple[Path, int, int, int]) -> str:
    """Remembered while the files' stamps stay, as a reranker is looked up by its name for each search."""
    digest = xxhash.xxh3_128()
    for path, *_ in stamped:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def _in_cache(name: str, revision: str) -> ModelFiles | None:
    """Reads the cache's documented layout, as importing the hub client would cost more than the first search."""
    home = os.getenv("HF_HOME") or Path(os.getenv("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    cache = os.getenv("HF_HUB_CACHE") or os.getenv("HUGGINGFACE_HUB_CACHE") or Path(home, "hub")
    repository = Path(os.path.expandvars(cache)).expanduser() / f"models--{name.replace('/', '--')}"
    with suppress(OSError):
        commit = revision if _COMMIT.fullmatch(revision) else (repository / "refs" / revision).read_text().strip()
        if any((repository / "snapshots" / commit / mark).exists() for mark in _MARKS):
            return ModelFiles(name, commit, repository / "snapshots" / commit)
    return None


def silence_hub_client() -> None:
    """Keep the client from reporting usage, such as which packages and tools are in use."""
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True


def _download(name: str, revision: str | None, file: str) -> Path | None:
    silence_hub_client()
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, file, revision=revision))
    except Exception as error:  # the client lets its transport's own classes through
        if any(
            getattr(getattr(raised, "response", None), "status_code", 0) == 404 for raised in (error, error.__cause__)
        ):
            return None
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ModelError(
            f"cannot download {file} of {name} ({cause}); check the name and the network, "
            "set HF_TOKEN for a private model, or give the path of a folder that holds the model"
        ) from error
