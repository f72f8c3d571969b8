"""`python -m stages.tune STUDY ...`: tuning in `quick`, or in a study under studies/."""

import os
import runpy
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
STUDIES = {"quick": HERE.parent} | {path.name: path for path in HERE.parent.glob("studies/*/")}

if len(sys.argv) < 2 or sys.argv[1] not in STUDIES:
    sys.exit(f"usage: python -m stages.tune {{{','.join(sorted(STUDIES))}}} BENCHMARK ...")
os.chdir(STUDIES[sys.argv[1]])
sys.argv[1] = "tune"
runpy.run_path(str(HERE / "__main__.py"))
