"""`lifelong init` writes a study that runs as it is."""

from pathlib import Path

import pytest
from study.studies import (
    FACTORY,
    append,
    dvc,
    edit_params,
    manual_example,
    run,
    run_stages,
    stages_run,
    stale,
    summary,
    whole,
    write_classes,
)

from lifelong.cli import main
from lifelong.files import read_json
from lifelong.study.lists import load_lists
from lifelong.study.pipeline import CODE

ODD = ["my photos #1", 'l\'été "2024": 猫']


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "my study"


def init(study, *options):
    return main(["init", str(study), *options])


def assert_reported(study):
    assert "refit" in summary(study, "main")
    assert set(summary(study, "main")) == set(load_lists(study).methods_of("main"))
    assert "refit" in (study / "plots/report.html").read_text(encoding="utf-8")


def test_with_no_option_it_runs_and_then_watches_a_method_of_the_users(study):
    assert init(study) == 0
    assert "WARNING" not in dvc(study, "repro")
    assert_reported(study)
    assert summary(study, "main")["refit"]["accuracy"] > 0.8
    assert "version" in read_json(study / CODE / "methods/refit.json")
    assert "data/" not in run(study, "git", "status", "--short")

    source, settings = manual_example()
    (study / "src/l2.py").write_text(source)
    methods = [*load_lists(study).methods_of("main"), "l2"]
    edit_params(study, {"run.methods": methods, "settings.main.l2": settings})
    assert stages_run(dvc(study, "repro collect@main")) == {"method-l2", "collect"}
    assert "l2" in read_json(study / "metrics/runs/main.json")["methods"]
    append(study / "src/l2.py", "EDITED = True\n")
    assert stale(study) == {"method-l2", "report"}


@pytest.mark.parametrize("folders", [ODD[:1], ODD], ids=["one", "several"])
def test_folders_with_odd_names_need_no_edit(study, folders):
    names = ["cat", "no", "élan #2", "007"]
    write_classes(Path(folders[n * len(folders) // 4], name) for n, name in enumerate(names))
    assert init(study, "--folders", *folders, "--backbone", "mlp") == 0
    dvc(study, "repro prepare@main")
    run_stages(study, *whole(study, "main")[1:])
    assert_reported(study)
    assert summary(study, "main")["refit"]["accuracy"] == 1


def test_a_users_factory_is_copied_in_trained_and_watched(study):
    Path("nets.py").write_text(FACTORY + "import helper\n")
    Path("helper.py").write_text("")
    Path("unrelated.py").write_text("")
    assert init(study, "--backbone", "nets:small", "--tasks", "2") == 0
    assert {path.name for path in study.glob("src/*")} == {"nets.py", "helper.py"}
    run_stages(study, "code", *whole(study, "main"))
    assert_reported(study)
    assert summary(study, "main")["refit"]["params_last"] == 785 * 24 + 25 * 10
    assert list(read_json(study / CODE / "networks/main.json")) == ["helper", "nets"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--folders", "absent"], "absent cannot be read"),
        (["--backbone", "absent"], "absent is not"),
        (["--backbone", "absent:small"], "absent is neither"),
        (["--tasks", "-1"], "task_count"),
    ],
)
def test_a_bad_option_gets_one_line_and_leaves_nothing(study, capsys, options, message):
    assert init(study, *options) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not study.exists()


def test_a_folder_that_holds_anything_is_left_alone(study):
    study.mkdir()
    (study / "notes.txt").write_text("mine")
    assert init(study) == 1
    assert [path.read_text() for path in study.iterdir()] == ["mine"]
