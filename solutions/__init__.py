"""The bundled solutions: ordinary plugins that use only the public API."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads it when imported, and is on without
