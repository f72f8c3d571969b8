"""`python stages <kind> ...`: a stage, on this checkout's source whatever is installed.

`dvc exp run --temp` runs a copy of the project. With an editable install it would import the
original's source, and cache that code's output under the copy's hashes.
"""

import runpy
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1] / "src")
runpy.run_module("lifelong.stages", run_name="__main__")
