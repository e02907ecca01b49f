"""A safetensors file, memory-mapped: a query touches only its own rows of the vocabulary's table."""

import json

import ml_dtypes
import numpy as np

from .files import WEIGHTS, ModelFiles

_TYPES = {"F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16, "F64": np.float64}
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}


def read_weights(files: ModelFiles) -> dict[str, np.ndarray]:
    """Float tensors by name, in their stored type, without the prefix that a task's head puts before the encoder."""
    weights = {}
    try:
        content = np.asarray(np.memmap(files.folder / WEIGHTS, mode="r"))
        start = 8 + int.from_bytes(content[:8].tobytes(), "little")
        for name, tensor in json.loads(content[8:start].tobytes()).items():
            if tensor.get("dtype") in _TYPES:
                path = [_OLD_NAMES.get(part, part) for part in name.split(".")]
                first, last = tensor["data_offsets"]
                data = content[start + first : start + last].view(_TYPES[tensor["dtype"]])
                weights[".".join(path[path[0] in ("bert", "roberta", "model") :])] = data.reshape(tensor["shape"])
    except (OSError, ValueError) as error:
        raise files.damaged(WEIGHTS, error) from error
    return weights
