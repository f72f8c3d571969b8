from lifelong import progress as module
from lifelong.progress import progress


def work(monkeypatch, steps):
    """Of a second each."""
    clock = iter(range(steps + 1))
    monkeypatch.setattr(module, "monotonic", lambda: next(clock))
    with progress(steps, "step", "training") as meter:
        for _ in range(steps):
            meter.update(1)


def test_long_work_writes_plain_lines_to_a_log(monkeypatch, capsys):
    work(monkeypatch, 60)
    assert capsys.readouterr() == (
        "",
        "training: 10 of 60 steps in 0:00:10, about 0:00:50 left\n"
        "training: 40 of 60 steps in 0:00:40, about 0:00:20 left\n",
    )


def test_short_work_is_silent(monkeypatch, capsys):
    work(monkeypatch, 9)
    assert capsys.readouterr() == ("", "")
