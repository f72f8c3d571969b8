"""Hash the source of each kind of stage, method and network, for the other stages to watch."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from lifelong.files import write_json
from lifelong.methods import built_in
from lifelong.study.pipeline import CODE
from lifelong.study.setups import FROZEN_INPUTS, load_setups
from lifelong.study.source import (
    PACKAGE,
    digest,
    hashes,
    modules_beside,
    modules_in,
    own_methods,
    own_modules,
)


def main() -> None:
    setups, stages = load_setups(), __package__
    lists, own = setups.run, own_modules(setups.run.source)
    modules = modules_in(PACKAGE, PACKAGE.name) | own
    # A name with no file is a chain's, or a mistake that the method's own stage will name.
    listed = (name for benchmark in lists.benchmarks for name in lists.methods_of(benchmark))
    methods = dict.fromkeys(listed, built_in()["rec"]) | own_methods(lists.source) | built_in()
    entries = {kind: [f"{stages}.{kind}"] for kind in ("prepare", "step", "collect", "report")}
    entries |= {f"methods/{name}": [f"{stages}.method", file] for name, file in methods.items()}
    frozen = [own.data.features for own in setups.benchmarks.values() if own.data.features]
    entries["prepare"] += [FROZEN_INPUTS] * bool(frozen)
    release = {} if lists.root else {"version": version(PACKAGE.name)}
    others: dict[str, dict[str, Any]] = {
        "report": {path.name: digest(path) for path in sorted(PACKAGE.glob("report/templates/*"))},
        "prepare": {n.backbone: _network(n.backbone, modules) for n in frozen if n.backbone},
    }
    for name, entry in entries.items():
        write_json(CODE / f"{name}.json", release | hashes(entry, modules) | others.get(name, {}))
    for benchmark in lists.benchmarks:
        backbone = setups.setup(benchmark).network.backbone or ""
        write_json(CODE / f"networks/{benchmark}.json", _network(backbone, modules))


def _network(backbone: str, modules: dict[str, Path]) -> dict[str, str]:
    """A weights file, or the code of a user's factory."""
    if (file := Path(backbone).expanduser()).is_file():
        return {"weights": digest(file)}
    module, is_factory, _ = backbone.partition(":")
    return hashes([module], modules | modules_beside(Path(), module)) if is_factory else {}
