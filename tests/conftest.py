import os

# Some tests import onnxruntime themselves, and it reports its use unless told not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
