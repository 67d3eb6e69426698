"""The bundled solutions: ordinary plugins that use only the public API."""

import os

# Each library reads its own when it is imported, and reports home without it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # transformers and hf_xet too
os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"  # transformers would ask a service to convert
