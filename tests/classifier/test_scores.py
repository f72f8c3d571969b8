import json
import pickle

import pytest

from lifelong import Check, CheckFailed, InputError, Score, Scores


def scores(**right):
    return Scores({name: Score(count, 20, True) for name, count in right.items()})


CHECK = Check(
    scores(a=20, b=20, c=10, new=0), scores(a=19, b=15, c=12, new=20), ["a", "b", "c", "unseen"]
)


def test_a_check_counts_points_on_the_known_classes():
    assert list(CHECK.drops.items()) == [("b", 25), ("a", 5)]
    assert (CHECK.unchecked, CHECK.old_drop) == (["unseen"], pytest.approx(100 * 4 / 60))
    assert "unseen" not in json.dumps(CHECK.summary())


def test_the_gate_lets_exactly_the_stated_drop_pass():
    CHECK.enforce(25)
    with pytest.raises(CheckFailed, match=r"by b \(25\)$") as failure:
        CHECK.enforce(5)
    assert pickle.loads(pickle.dumps(failure.value)).check == CHECK


def test_a_gate_that_would_pass_anything_is_refused():
    with pytest.raises(InputError, match="0 to 100"):
        CHECK.enforce(float("nan"))
    with pytest.raises(CheckFailed, match="no images of any known class"):
        Check(scores(new=0), scores(new=20), ["a"]).enforce(5)


def test_a_first_update_has_nothing_to_lose():
    first = Check(None, scores(a=3), [])
    first.enforce(0)
    assert (first.drops, first.old_drop, first.as_json()["before"]) == ({}, 0, None)
