"""Fusions by name, and as the plain data that an index stores."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from ..errors import InvalidInput
from .auto import Auto
from .fusion import RRF, Cascade, Fusion, HoldersFirst, Weighted

Method = Auto | RRF | Weighted | Cascade
METHODS: dict[str, type[Method]] = {"auto": Auto, "rrf": RRF, "weighted": Weighted, "cascade": Cascade}


def choose_fusion(fusion: str | Fusion | None, alpha: float | None, default: Method) -> Fusion:
    """The fusion that `fusion=` and `alpha=` stand for. The default, and `auto`, put an identifier's holders first."""
    chosen = default if fusion is None else fusion
    if isinstance(chosen, str) and chosen in METHODS:
        chosen = METHODS[chosen]()
    if isinstance(chosen, str) or not hasattr(chosen, "parts"):
        raise InvalidInput(f"unknown fusion {fusion!r:.60}; use {', '.join(METHODS)} or a Fusion object")
    if alpha is not None:
        if fusion is None and isinstance(chosen, Cascade):
            chosen = Auto()
        if not isinstance(chosen, Auto | RRF | Weighted):
            raise InvalidInput(f"{type(chosen).__name__} fusion has no alpha; leave it out, or use another fusion")
        chosen = replace(chosen, alpha=alpha)
    if (fusion is None or isinstance(chosen, Auto)) and alpha != 1:
        return HoldersFirst(chosen)
    return chosen


def to_data(fusion: Method) -> dict[str, Any]:
    return {"method": fusion.method, **asdict(fusion)}


def from_data(data: Mapping[str, Any]) -> Method:
    return METHODS[data["method"]](**{key: value for key, value in data.items() if key != "method"})
