"""Hash the source of each kind of stage and of each method, for the other stages to watch."""

from importlib.metadata import version

from lifelong.files import write_json
from lifelong.methods import built_in
from lifelong.study.lists import load_lists
from lifelong.study.pipeline import CODE
from lifelong.study.source import PACKAGE, digest, hashes, modules_in, own_methods, own_modules


def main() -> None:
    lists, stages = load_lists(), __package__
    own, methods = own_modules(lists.source), own_methods(lists.source)
    modules = modules_in(PACKAGE, PACKAGE.name) | own
    # What no method of the study's imports may be a network, which any of them may train.
    networks = own.keys() - hashes(methods.values(), modules).keys()
    entries = {kind: [f"{stages}.{kind}"] for kind in ("prepare", "collect", "report")}
    entries["step"] = [f"{stages}.step", *networks]
    for name, module in (methods | built_in()).items():
        entries[f"methods/{name}"] = [f"{stages}.method", module, *networks]
    release = {} if lists.root else {"version": version(PACKAGE.name)}
    templates = {p.name: digest(p.read_bytes()) for p in sorted(PACKAGE.glob("report/templates/*"))}
    for name, entry in entries.items():
        others = templates if name == "report" else {}
        write_json(CODE / f"{name}.json", release | hashes(entry, modules) | others)
