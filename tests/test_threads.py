"""Our own processes tell OpenMP not to spin, while it can still be told."""

import os
import subprocess
import sys

import pytest

SPY = """
import os, runpy, sys

class Spy:
    def find_spec(name, *_):
        if name == "torch":
            sys.exit(os.environ.get("OMP_WAIT_POLICY", "unset"))

sys.meta_path.insert(0, Spy)
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


@pytest.mark.parametrize("line", ["lifelong.cli info README.md", "lifelong.stages method a b"])
@pytest.mark.parametrize("given", [{}, {"OMP_WAIT_POLICY": "ACTIVE"}])
def test_the_policy_is_set_before_torch_loads_unless_the_user_has_one(line, given, request):
    environment = {key: own for key, own in os.environ.items() if key != "OMP_WAIT_POLICY"} | given
    command, root = [sys.executable, "-c", SPY, *line.split()], request.config.rootpath
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    assert done.stderr.strip() == given.get("OMP_WAIT_POLICY", "PASSIVE")
