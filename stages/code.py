"""List the hash of each source file that all training stages share."""

import hashlib
from pathlib import Path

from lifelong.files import write_json
from lifelong.study.lists import read_yaml
from stages import run


def main(study: str) -> None:
    paths = [Path(path) for path in read_yaml(Path("dvc.yaml"))["stages"]["code"]["deps"]]
    files = [file for path in paths for file in (path.rglob("*.py") if path.is_dir() else [path])]
    hashes = {file.as_posix(): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
    write_json(Path("data/runs", study, "code.json"), dict(sorted(hashes.items())))


run(main)
