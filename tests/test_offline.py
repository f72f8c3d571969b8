import subprocess
import sys
from pathlib import Path

import lifelong

SCRIPT = """
import importlib, pkgutil, sys

attempts = []

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "urllib.Request"):
        attempts.append(event)
        raise OSError("no network")

sys.addaudithook(refuse)
import lifelong
for module in pkgutil.walk_packages(lifelong.__path__, "lifelong."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
from lifelong.data import sources
print(len(sources.load("sample", None).train_labels), attempts)
"""


def test_importing_every_module_and_loading_the_sample_touch_no_network():
    source = Path(lifelong.__file__).parents[1]
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=source, capture_output=True, text=True
    )
    assert done.stdout == "4000 []\n", done.stderr
