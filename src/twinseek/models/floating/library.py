"""OpenVINO, imported without its usage reporting."""

import sys

# `import openvino` tries to import its model converter, which reports the import over the network. The converter
# is hidden for that moment only, so a program that wants it can still import `openvino.tools.ovc` itself.
_CONVERTER = "openvino.tools.ovc"
_hidden = _CONVERTER not in sys.modules
if _hidden:
    sys.modules[_CONVERTER] = None  # type: ignore[assignment]
try:
    import openvino as ov
    import openvino.opset13 as ops
finally:
    if _hidden:
        del sys.modules[_CONVERTER]

__all__ = ["ops", "ov"]
