from pathlib import Path

import pytest

from lifelong.errors import InputError
from lifelong.study.lists import parse_lists

RUN = {"benchmarks": ["a", "b"], "methods": ["sn"], "chains": ["rec"]}


def test_a_benchmark_has_the_methods_of_each_group_that_lists_it():
    other = {"benchmarks": ["c"], "methods": ["ewc"]}
    variants = {"benchmarks": ["a"], "methods": ["ablated"]}
    lists = parse_lists(RUN | {"other": other, "variants": variants})
    methods = {name: lists.methods_of(name) for name in lists.benchmarks}
    assert methods == {"a": ["sn", "rec", "ablated"], "b": ["sn", "rec"], "c": ["ewc"]}
    assert [lists.chains_of(name) for name in "ac"] == [["rec"], []]


def test_a_named_study_has_sub_folders_of_its_own():
    assert parse_lists(RUN).folder("metrics") == Path("metrics")
    assert parse_lists(RUN | {"study": "quick"}).folder("metrics") == Path("metrics/quick")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"other": {"benchmarks": ["a"], "methods": []}}, "a is listed twice"),
        ({"methods": ["rec"]}, "rec is listed twice for a"),
        ({"variants": {"benchmarks": ["c"], "methods": []}}, "has c, which is in no other list"),
        ({"methods": ["two words"]}, "run.methods.0"),
        ({"methods": "sn"}, "run.methods"),
        ({"chain": ["rec"]}, "run.chain: no such setting"),
    ],
)
def test_a_bad_list_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        parse_lists(RUN | changes)


def test_a_missing_run_section_is_named():
    with pytest.raises(InputError, match="run: expected"):
        parse_lists(None)
