import re

import pytest
import yaml
from study.studies import QUICK, ROOT, STUDIES

from lifelong.errors import InputError
from lifelong.methods import built_in
from lifelong.settings import merged
from lifelong.study.params import load

TEXT = (ROOT / "params.yaml").read_text(encoding="utf-8")
EWC, BENCHMARK = "settings.sample-permutation.ewc", "benchmarks.sample-permutation"


def load_with(folder, changes):
    return load_text(folder, yaml.dump(merged(QUICK, changes), Dumper=yaml.CSafeDumper))


def load_text(folder, text):
    (folder / "params.yaml").write_bytes(text.encode())
    return load(folder)


@pytest.mark.parametrize("study", STUDIES, ids=["quick", *(study.name for study in STUDIES[1:])])
def test_every_study_and_every_setting_in_it_is_valid(study):
    params = load(study)
    assert (study / params.run.root).resolve() == ROOT.resolve()
    for benchmark, methods in params.settings.items():
        for name in methods:
            learner, settings = params.method(benchmark, name)
            assert type(settings) is learner.Settings


def test_the_quick_study_runs_every_method():
    lists, modules = load(ROOT).run, built_in()
    listed = {name for benchmark in lists.benchmarks for name in lists.methods_of(benchmark)}
    assert {modules[name] for name in listed & modules.keys()} == set(modules.values())


@pytest.mark.parametrize(
    ("key", "value"),
    [
        (f"{EWC}.strenght", 1),
        (f"{EWC}.strength", -1),
        (f"{EWC}.strength", "much"),
        (f"{EWC}.strength", True),
        (f"{EWC}.strength", float("nan")),
        (f"{EWC}.rate", 0),
        ("settings.sample-permutation.rec.expand.search", "greedy"),
        ("settings.sample-permutation.rec.compres", {}),
        ("settings.sample-split.frostnet.activation", "sigmoid"),
        (f"{BENCHMARK}.training.batch", 1.5),
        (f"{BENCHMARK}.training.epoch", 1),
        (f"{BENCHMARK}.data.validation", 1),
        (f"{BENCHMARK}.seeds", [0, 0]),
        (f"{BENCHMARK}.seeds", []),
        (f"{BENCHMARK}.network", {"linears": []}),
        ("run.more", {"benchmarks": []}),
        ("setings", {}),
    ],
)
def test_a_mistyped_key_or_bad_value_is_named_in_one_line(tmp_path, key, value):
    with pytest.raises(InputError, match=re.escape(key)) as error:
        load_with(tmp_path, {key: value})
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"run.domains.methods": ["ewcc"]}, "sample-permutation.ewcc"),
        ({"run.domains.methods": [], "run.domains.chains": ["ewc"]}, "ewc is not a chain"),
        ({"run.variants.methods": [], "run.classes.methods": ["no-kronecker"]}, "sets `like`"),
        ({"run.domains.benchmarks": ["other"]}, "other is in neither"),
        ({"settings.sample-permutaton": {}}, "sample-permutaton"),
        ({"run.classes.methods": ["den"], "settings.sample-classes.den.rate": 1}, "linear layers"),
    ],
)
def test_lists_that_cannot_run_are_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        load_with(tmp_path, changes)


def test_a_tab_is_named_with_its_line(tmp_path):
    with pytest.raises(InputError, match="at line 2, column 1; is it indented with a tab"):
        load_text(tmp_path, "run:\n\tstudy: quick\n")


def test_a_number_that_yaml_reads_as_a_string_is_a_number(tmp_path):
    assert yaml.safe_load("1e-05") == "1e-05"
    params = load_with(tmp_path, {f"{EWC}.rate": "1e-05"})
    assert params.method("sample-permutation", "ewc")[1].rate == 1e-5


@pytest.mark.parametrize("text", ["\ufeff" + TEXT, TEXT.replace("\n", "\r\n")], ids=["bom", "crlf"])
def test_a_file_saved_on_windows_gives_the_same_params(tmp_path, text):
    assert load_text(tmp_path, text) == load(ROOT)


@pytest.mark.parametrize(
    ("text", "cause"),
    [(TEXT + "sources: {}\n", "repeated key sources"), ("a: [1\nb: 2", "line"), ("", "expected")],
    ids=["repeated", "broken", "empty"],
)
def test_a_file_that_is_not_sound_yaml_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"params.yaml: .*{cause}"):
        load_text(tmp_path, text)


def test_an_ablation_differs_from_rec_plus_in_its_own_keys_only(tmp_path):
    mine = {"like": "rec-plus", "compress": {"rate": 0.123}}
    params = load_with(tmp_path, {"settings.sample-classes.mine": mine})
    full, ablated = (params.method("sample-classes", name)[1] for name in ("rec-plus", "mine"))
    assert ablated.model_dump() == full.but(compress=full.compress.but(rate=0.123)).model_dump()


def test_a_number_with_a_leading_zero_is_decimal(tmp_path):
    params = load_text(tmp_path, TEXT.replace("epochs: 4", "epochs: 010", 1))
    assert params.setup("sample-permutation").training.epochs == 10
