import re
from pathlib import Path

import pytest
import yaml

from lifelong import config
from lifelong.errors import InputError

ROOT = Path(__file__).parents[1]
TEXT = (ROOT / "params.yaml").read_text(encoding="utf-8")
EWC, BENCHMARK = "settings.sample-permutation.ewc", "benchmarks.sample-permutation"


def load_with(folder, changes):
    values = yaml.load(TEXT, yaml.CSafeLoader)
    for key, value in changes.items():
        *parents, last = key.split(".")
        node = values
        for parent in parents:
            node = node.setdefault(parent, {})
        node[last] = value
    return load_text(folder, yaml.dump(values, Dumper=yaml.CSafeDumper))


def load_text(folder, text):
    (folder / "params.yaml").write_bytes(text.encode())
    return config.load("quick", folder)[0]


@pytest.mark.parametrize("study", ["quick", "paper"])
def test_both_studies_and_every_listed_setting_are_valid(study):
    params, lists = config.load(study, ROOT)
    assert lists.study == study
    for benchmark, methods in params.settings.items():
        for name in methods:
            learner, settings = params.method(benchmark, name)
            assert type(settings) is learner.Settings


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
        ("run.domains", {"benchmarks": []}),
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
        ({"run.domains.methods": ["rec"]}, "rec belongs in `chains`"),
        ({"run.domains.steps": [{"task": 3, "previous": 2}]}, "task: 2, previous: 1"),
        ({"run.domains.benchmarks": []}, "sample-permutation must be in both"),
        ({"settings.sample-permutaton": {}}, "sample-permutaton"),
        ({"run.classes.methods": ["den"], "settings.sample-classes.den.rate": 1}, "linear layers"),
    ],
)
def test_lists_that_cannot_run_are_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        load_with(tmp_path, changes)


def test_a_number_that_yaml_reads_as_a_string_is_a_number(tmp_path):
    assert yaml.safe_load("1e-05") == "1e-05"
    params = load_with(tmp_path, {f"{EWC}.rate": "1e-05"})
    assert params.method("sample-permutation", "ewc")[1].rate == 1e-5


@pytest.mark.parametrize("text", ["\ufeff" + TEXT, TEXT.replace("\n", "\r\n")], ids=["bom", "crlf"])
def test_a_file_saved_on_windows_gives_the_same_params(tmp_path, text):
    assert load_text(tmp_path, text) == config.load("quick", ROOT)[0]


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
