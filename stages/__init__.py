"""One short script for each kind of DVC stage: `python -m stages.<kind> <study> ...`."""

import gc
import sys
from collections.abc import Callable
from pathlib import Path

# `dvc exp run --temp` runs a copy of the project. With an editable install it would import the
# original's source, and cache that code's output under the copy's hashes.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))
gc.disable()  # importing torch makes no garbage, and searching it for some takes a tenth longer


def run(main: Callable[..., None]) -> None:
    """Call `main` with the command's arguments, and report a user's mistake in one line."""
    from lifelong.errors import InputError

    gc.freeze()
    gc.enable()
    try:
        main(*sys.argv[1:])
    except InputError as error:
        sys.exit(f"error: {error}")
