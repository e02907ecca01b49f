"""Finding, downloading and checking a model's files, and what is cached from them."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import twinseek
from tests.conftest import MINILM
from tests.models.tiny import TOKENIZER, tiny_model
from twinseek import load_embedder, load_reranker
from twinseek.errors import InvalidInput, ModelError
from twinseek.models import DEFAULT_RERANKER, loading
from twinseek.models.int8 import cpu, runtime

needs_kernels = pytest.mark.skipif(not cpu.AVX2, reason="the kernels need AVX2")
COMMIT = "c0ffee" * 6 + "0123"
EMBED = """
import sys, twinseek
try:
    embedder = twinseek.load_embedder(sys.argv[1])
    print(embedder.revision, embedder.embed_queries(["a"]).shape)
except twinseek.TwinseekError as error:
    print(error)
"""
WATCHED = f"""
import sys
used = []
sys.addaudithook(lambda event, _: event.startswith(("socket.", "subprocess.", "os.fork")) and used.append(event))
import twinseek
for precision in ("int8", "float"):
    twinseek.load_embedder({MINILM!r}, precision=precision).warm()
twinseek.load_reranker().warm()
print(used, [name for name in ("huggingface_hub", "httpx", "openvino_telemetry", "torch") if name in sys.modules])
"""


@pytest.fixture
def hub(mock, tmp_path):
    """Variables that lead to a hub with one model, `owner/tiny`, and to empty caches."""
    folder = tiny_model(tmp_path / "served")

    def answer(request):
        file = folder / request.path.split("/", 5)[-1]
        if not (request.path.startswith("/owner/tiny/resolve/") and file.is_file()):
            return 404, b"", {}
        content = file.read_bytes()
        return 200, content, {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(content).hexdigest()}

    mock.answer = answer
    return {"HF_ENDPOINT": mock.url, "HF_HOME": tmp_path / "hub", "XDG_CACHE_HOME": tmp_path, "HF_TOKEN": ""}


def test_a_model_is_downloaded_once_with_no_usage_report(hub, mock, python):
    assert python("-c", EMBED, "owner/tiny", **hub) == f"{COMMIT} (1, 128)\n"
    assert all(request.path.startswith("/owner/tiny/resolve/") for request in mock.requests)
    assert {part.split("/")[0] for it in mock.requests for part in it.headers["User-Agent"].split("; ")} <= {
        "unknown",
        "hf_hub",
        "python",
    }
    mock.requests.clear()
    assert python("-c", EMBED, "owner/tiny", **hub) == f"{COMMIT} (1, 128)\n"
    assert mock.requests == []
    assert "neither a folder nor a model on the hub" in python("-c", EMBED, "owner/other", **hub)


def test_a_download_that_broke_off_is_finished_later(hub, mock, python):
    whole = mock.answer
    mock.answer = lambda request: (403, b"", {}) if "Pooling" in request.path else whole(request)
    assert "cannot download 1_Pooling/config.json of owner/tiny" in python("-c", EMBED, "owner/tiny", **hub)
    mock.answer = whole
    assert python("-c", EMBED, "owner/tiny", **hub) == f"{COMMIT} (1, 128)\n"
    assert list(hub["HF_HOME"].rglob("1_Pooling/config.json"))


def test_downloaded_models_open_no_socket_and_load_nothing_that_reports(python):
    assert (load_embedder(MINILM).name, load_reranker().name) == (MINILM, DEFAULT_RERANKER)
    assert python("-c", WATCHED) == "[] []\n"


@pytest.mark.parametrize(
    ("load", "name", "options", "message"),
    [
        (load_embedder, None, {}, "hub name or a folder"),
        (load_embedder, "", {}, "hub name or a folder"),
        (load_embedder, "./no/such/folder", {}, "neither a folder"),
        (load_embedder, "~nobody-at-all/" + "x" * 300, {}, "neither a folder"),
        (load_embedder, "https://example.org/v1", {}, "OpenAIEmbedder"),
        (load_embedder, MINILM, {"precision": "int4"}, "'int8' or 'float'"),
        (load_embedder, DEFAULT_RERANKER, {}, "name an embedding model"),
        (load_reranker, MINILM, {}, "name a reranking model"),
    ],
)
def test_a_wrong_name_gets_a_remedy(load, name, options, message):
    with pytest.raises((InvalidInput, ModelError), match=message):
        load(name, **options)


def test_a_folder_that_has_changed_is_another_revision(tmp_path, weight_cache):
    before = load_embedder(tiny_model(tmp_path / "model"))
    assert load_embedder(shutil.copytree(tmp_path / "model", tmp_path / "moved")).revision == before.revision
    tiny_model(tmp_path / "model", pooling="cls")
    with pytest.raises(ModelError, match="has changed"):
        load_embedder(tmp_path / "model", revision=before.revision)


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors", "1_Pooling/config.json"])
@pytest.mark.parametrize("damage", [lambda it: b"", lambda it: it[: len(it) // 2], lambda it: b"[1]"])
def test_a_damaged_file_is_named(file, damage, tmp_path, weight_cache):
    path = tiny_model(tmp_path / "model") / file
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ModelError, match=f"cannot read {path}"):
        load_embedder(tmp_path / "model").warm()


@pytest.mark.parametrize(
    "change",
    [
        {"hidden_size": 256},
        {"num_hidden_layers": 3},
        {"num_hidden_layers": 0},
        {"num_hidden_layers": "two"},
        {"num_attention_heads": 3},
        {"local_attention": -8},
    ],
)
def test_settings_that_do_not_fit_the_weights_never_reach_a_kernel(change, tmp_path, weight_cache):
    path = tiny_model(tmp_path / "model", "modernbert") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ModelError, match="cannot read"):
        load_embedder(path.parent).warm()


def test_a_token_past_the_weights_is_an_error(tmp_path, weight_cache):
    tokenizer = TOKENIZER | {"model": TOKENIZER["model"] | {"vocab": TOKENIZER["model"]["vocab"] | {"z": 9999}}}
    with pytest.raises(ModelError, match="does not fit its weights"):
        load_embedder(tiny_model(tmp_path / "model", files={"tokenizer.json": tokenizer})).embed_queries(["z"])


@pytest.mark.parametrize("precision", ["int8", "float"])
def test_weights_that_are_not_finite_give_no_vector(precision, tmp_path, weight_cache):
    path = tiny_model(tmp_path / "model") / "model.safetensors"
    tensors = load_file(path)
    tensors["encoder.layer.1.output.dense.weight"][3, 5] = np.nan
    save_file(tensors, path)
    with pytest.raises(ModelError, match="not finite"):
        load_embedder(path.parent, precision=precision).warm()


def freshly_loaded(folder):
    loading._loaded.clear()
    return load_embedder(folder).embed_documents(["a b c"])


@needs_kernels
@pytest.mark.parametrize("damage", [lambda it: b"", lambda it: it[:-9], lambda it: it[:99] + b"\x55" * 9 + it[108:]])
def test_a_damaged_weight_cache_is_made_again(damage, tmp_path, weight_cache):
    expected = freshly_loaded(tiny_model(tmp_path / "model"))
    [path] = weight_cache.iterdir()
    sound = path.read_bytes()
    path.write_bytes(damage(sound))
    assert np.array_equal(freshly_loaded(tmp_path / "model"), expected)
    assert path.read_bytes() == sound


@needs_kernels
def test_cached_weights_serve_only_the_code_that_made_them(tmp_path, weight_cache, monkeypatch):
    expected = freshly_loaded(tiny_model(tmp_path / "model"))
    monkeypatch.setattr(runtime, "quantize", lambda *arguments: 1 / 0)
    assert np.array_equal(freshly_loaded(tmp_path / "model"), expected)
    monkeypatch.setattr(runtime, "SOURCES", runtime.SOURCES ^ 1)
    with pytest.raises(ZeroDivisionError):
        freshly_loaded(tmp_path / "model")


def test_no_writable_cache_is_needed(tmp_path, weight_cache):
    (tmp_path / "cache").touch()
    assert freshly_loaded(tiny_model(tmp_path / "model")).shape == (1, 128)


@needs_kernels
def test_the_kernels_compile_once_in_a_read_only_package_and_again_when_a_part_changes(tmp_path, python):
    package = shutil.copytree(Path(twinseek.__file__).parent, tmp_path / "twinseek", ignore=lambda *_: ["__pycache__"])
    (package / "models/int8/__pycache__").touch()  # not even root can write into that
    script = EMBED + "print(len(twinseek.models.int8.runtime.forward.stats.cache_misses))"
    arguments = "-c", script, tiny_model(tmp_path / "model")
    variables = {"PYTHONPATH": tmp_path, "XDG_CACHE_HOME": tmp_path / "cache", "NUMBA_CACHE_DIR": ""}
    compiled = [python(*arguments, **variables).split()[-1] for _ in range(2)]
    with (package / "models/int8/attention.py").open("a") as file:
        file.write("# changed\n")
    assert [*compiled, python(*arguments, **variables).split()[-1]] == ["1", "0", "1"]
