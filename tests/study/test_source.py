"""Which stages an edit makes stale, by the hashes that they watch."""

import pytest
from study.studies import (
    BENCHMARK,
    FACTORY,
    SETUP,
    append,
    checkout,
    edit_params,
    manual_example,
    run,
    tiny_study,
)

from lifelong.errors import InputError
from lifelong.study.source import hashes, modules_in, own_methods

EDIT, NETWORK = "\nEDITED = True\n", f"networks/{BENCHMARK}"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tiny_study(checkout(tmp_path_factory.mktemp("source")), root=".", methods=["mine"])
    (folder / "src/nets.py").write_text(FACTORY)
    (folder / "src/l2.py").write_text(manual_example()[0] + "import nets\n")
    (folder / "src/notes.py").write_text("")
    edit_params(folder, {f"{SETUP}.network": {"linears": [], "backbone": "nets:small"}})
    watched(folder)
    return folder


def watched(project, again=True):
    if again:
        run(project, "python", "stages", "code")
    code = project / "data/code"
    return {p.relative_to(code).as_posix()[:-5]: p.read_text() for p in code.rglob("*.json")}


def changed_by(project, file):
    before = watched(project, again=False)
    append(project / file, EDIT)
    return {name for name, text in watched(project).items() if text != before[name]}


@pytest.mark.parametrize(
    ("file", "stale"),
    [
        ("lifelong/report/tables.py", {"report"}),
        ("lifelong/report/templates/report.html", {"report"}),
        ("lifelong/methods/gem.py", {"methods/gem"}),
        ("lifelong/data/splits.py", {"prepare"}),
        ("lifelong/cli.py", set()),
        ("l2.py", {"methods/l2"}),
        ("nets.py", {"methods/l2", NETWORK}),
        ("notes.py", set()),
    ],
)
def test_an_edit_reaches_only_the_stages_that_import_the_file(project, file, stale):
    assert changed_by(project, f"src/{file}") == stale


def test_a_chain_under_a_name_of_the_users_follows_the_chains_code(project):
    stale = changed_by(project, "src/lifelong/methods/rec/compress.py")
    assert {"step", "methods/mine", "methods/rec-plus"} <= stale
    assert "methods/ewc" not in stale


@pytest.mark.parametrize(("backbone", "file"), [("own.pth", "own.pth"), ("own:small", "own.py")])
def test_a_network_beside_the_params_is_watched(project, tmp_path, backbone, file):
    (tmp_path / "stages").symlink_to(project / "stages")
    (tmp_path / file).write_text(FACTORY)
    edit_params(tiny_study(tmp_path), {f"{SETUP}.network": {"linears": [], "backbone": backbone}})
    watched(tmp_path)
    assert changed_by(tmp_path, file) == {NETWORK}


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ('"""Words."""\n\nx = (\n    1  # more\n)\n', True),
        ("x = 1\nif TYPE_CHECKING:\n    import other\n", True),
        ("x = 1\nif not TYPE_CHECKING:\n    import other\n", False),
        ("x = 2\n", False),
    ],
)
def test_a_hash_changes_only_with_what_the_code_does(tmp_path, text, same):
    (tmp_path / "before.py").write_text("x = 1\n")
    (tmp_path / "after.py").write_text(text)
    found = hashes(["before", "after"], modules_in(tmp_path))
    assert (found["before"] == found["after"]) == same


def test_relative_and_late_imports_are_followed(tmp_path):
    files = {"__init__": "", "a": "from . import b", "b": "def f():\n from .c import x", "c": ""}
    for name, text in (files | {"unused": ""}).items():
        (tmp_path / f"{name}.py").write_text(text)
    assert list(hashes(["p.a"], modules_in(tmp_path, "p"))) == ["p", "p.a", "p.b", "p.c"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [("ewc", "class Learner: ...", "called ewc already"), ("l2", "\nclass (", "l2.py, line 2")],
)
def test_a_method_file_that_cannot_be_used_is_named(tmp_path, name, text, message):
    (tmp_path / f"{name}.py").write_text(text)
    with pytest.raises(InputError, match=message):
        own_methods(tmp_path)
