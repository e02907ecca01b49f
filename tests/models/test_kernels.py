"""The int8 kernels beside their NumPy twins. `test_cpus` runs those named `every_cpu` for other CPUs too."""

import numba
import numpy as np
import pytest

from tests.models import twins
from tests.models.tiny import letters, tiny_model
from twinseek import load_embedder
from twinseek.models.int8 import cpu, quantize, runtime
from twinseek.models.int8.attention import attend
from twinseek.models.int8.scratch import make_scratch
from twinseek.models.int8.simd import ZERO_POINT
from twinseek.models.int8.tile import AMX_ROWS, COLUMNS, ROWS, multiply_tile, switch_amx

pytestmark = [pytest.mark.skipif(not cpu.AVX2, reason="the kernels need AVX2"), pytest.mark.usefixtures("weight_cache")]
MODELS = {
    "bert": {},
    "first token": {"pooling": "cls", "hidden_act": "relu"},
    "wide heads": {"num_attention_heads": 2, "hidden_act": "gelu_new", "dtype": np.float16},
    "modernbert": {"model_type": "modernbert", "local_attention": 10, "hidden_activation": "silu"},
    "modernbert, first token": {"model_type": "modernbert", "pooling": "cls", "num_hidden_layers": 3},
}


@numba.njit
def tile_product(amx, rows, inputs, panel, out):
    if amx:
        switch_amx(True)
    address = panel.ctypes.data
    multiply_tile(amx, rows, inputs.ctypes.data, address, inputs.shape[1], out.ctypes.data, address, COLUMNS)
    if amx:
        switch_amx(False)


@numba.njit
def attended(qkv, reach, out, head):
    attend(qkv, reach, out, head)
    return out


@pytest.mark.parametrize("depth", [128, 384])
def test_a_tile_is_exact_at_the_largest_inputs_on_every_cpu(depth):
    random, amx = np.random.default_rng(0), runtime.may_use_amx()
    weights = random.normal(size=(COLUMNS, depth))
    weights[0], weights[1] = 1, -1
    codes = np.rint(weights / quantize._steps(weights)[:, None]).astype(np.int8)
    panel = np.ascontiguousarray(codes.reshape(COLUMNS, -1, 4).swapaxes(0, 1))
    inputs = random.integers(0, 2 * ZERO_POINT + 1, (AMX_ROWS, depth)).astype(np.uint8)
    inputs[0] = 2 * ZERO_POINT
    for rows in range(1, 1 + (AMX_ROWS if amx else ROWS)):
        out = np.zeros((AMX_ROWS, COLUMNS), np.int32)
        tile_product(amx, rows, inputs, panel, out)
        assert np.array_equal(out[:rows], inputs[:rows].astype(int) @ codes.T)


@pytest.mark.parametrize("kind", MODELS)
def test_the_forward_pass_follows_its_twin_on_every_cpu(kind, tmp_path):
    embedder = load_embedder(tiny_model(tmp_path / "model", **MODELS[kind]))
    texts = [letters(count) for count in (0, 1, 2, 3, 4, 5, 7, 14, 15, 30, 31, 63, 94, 95, 191, 298)]
    vectors = embedder.embed_documents(texts)
    assert embedder._encoder()._run.amx == runtime.may_use_amx()
    assert twins.cosines(vectors, np.array([twins.embed(embedder, text) for text in texts])).min() > 0.9997
    assert np.array_equal(vectors, [embedder.embed_documents([text])[0] for text in texts])


@pytest.mark.parametrize(
    ("length", "reach", "loudness"),
    [(1, 1, 1), (33, 0, 1), (75, 5, 1), (200, 64, 0.3), (200, 200, 3), (40, 40, 0), (3001, 3001, 0.3)],
)
def test_attention_follows_its_twin(length, reach, loudness, tmp_path):
    model = load_embedder(tiny_model(tmp_path / "model", num_attention_heads=2))._encoder()._model
    qkv = np.random.default_rng(0).normal(size=(length, 3 * model.width)).astype(np.float32)
    queries, keys, values = np.split(qkv, 3, 1)
    queries *= loudness
    out = attended(qkv, reach, np.empty_like(values), make_scratch(model, length, False).head)
    assert abs(out - twins.attention(queries * np.log(2), keys, values, model.heads, reach)).max() < 0.02


def test_attention_does_not_overflow_when_every_number_is_the_largest(tmp_path):
    model = load_embedder(tiny_model(tmp_path / "model"))._encoder()._model
    qkv = np.full((8192, 3 * model.width), 5, np.float32)
    qkv[1::2, model.width :] = -5
    out = attended(qkv, 8192, np.empty((1, model.width), np.float32), make_scratch(model, 8192, False).head)
    assert out == pytest.approx(5, rel=0.01)


def test_the_kernels_stay_within_their_memory(tmp_path, monkeypatch):
    fences = []

    def fenced(size):
        fences.append(np.full(size + 8192, 0xAB, np.uint8))
        return fences[-1][4096:-4096]

    monkeypatch.setattr("twinseek.models.int8.scratch.aligned", fenced)
    embedder = load_embedder(tiny_model(tmp_path / "model", "modernbert", max_position_embeddings=2000))
    texts = [letters(count) for count in (1021, 1022, 1023, 1024, 1149)]
    assert np.isfinite(embedder.embed_documents(texts)).all()
    assert len(fences) > 60
    assert all((fence[:4096] == 0xAB).all() and (fence[-4096:] == 0xAB).all() for fence in fences)


def test_amx_is_not_used_if_it_disagrees(tmp_path, monkeypatch):
    """Where it is not compiled in, its tiles give no sums at all."""
    if cpu.AMX:
        pytest.skip("this CPU's AMX works")
    monkeypatch.setattr(runtime, "may_use_amx", lambda: True)
    embedder = load_embedder(tiny_model(tmp_path / "model"))
    assert twins.cosines(embedder.embed_documents(["a b"])[0], twins.embed(embedder, "a b")) > 0.999
    assert not embedder._encoder()._run.amx
