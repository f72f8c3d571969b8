import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from report.synthetic import LIFELONG, full_benchmark, study_of

from lifelong.report import papers
from lifelong.report.figures import draw_figures
from lifelong.report.style import LOOKS, look

METHODS = ["sn", "ewc", "pgn", "joint", *(f"mine-{number}" for number in range(16))]


@pytest.fixture(scope="module")
def pdfs(tmp_path_factory):
    """Each figure by its title, as it stood when it was saved as a PDF."""
    study = study_of(
        tmp_path_factory.mktemp("runs"), full_benchmark("own", 20, 2, "class", METHODS)
    )
    saved = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Figure, "savefig", lambda figure, *_, **__: saved.append(figure))
        pictures = draw_figures(study)
    return {picture.title: figure for picture, figure in zip(pictures, saved, strict=True)}


def test_many_methods_are_spread_over_panels_of_at_most_eight(pdfs):
    for title in ("Mean accuracy", "Forgetting of task 1"):
        assert [len(axes.lines) for axes in pdfs[title].axes] == [2, 6, 6, 6]
        assert len({axes.get_ylim() for axes in pdfs[title].axes}) == 1
    assert max(len(axes.lines) for figure in pdfs.values() for axes in figure.axes) <= 8


def test_a_panels_curves_look_different(pdfs):
    for axes in pdfs["Mean accuracy"].axes:
        assert len({(line.get_color(), line.get_marker()) for line in axes.lines}) == len(
            axes.lines
        )


def test_task_axes_have_whole_numbers(pdfs):
    assert list(pdfs["Mean accuracy"].axes[0].get_xticks()) == [0, 5, 10, 15, 20, 25]


def test_a_pdf_has_no_title_but_says_its_setting_and_who_is_told_the_task(pdfs):
    for title, figure in pdfs.items():
        text = "\n".join(each.get_text() for each in figure.findobj(Text))
        assert title not in text
        assert "own, class-incremental" in text
        assert "pgn (told task)" in text


def test_known_methods_that_share_a_figure_look_different():
    lifelong = [*LIFELONG, "mas", "si", "er", "derpp", "icarl", "refit", "ranpac", "slca"]
    for methods in ([m for m in lifelong if m in LOOKS], papers.RETRAINING_METHODS):
        looks = [look(method, methods) for method in methods]
        assert len({(each["color"], each["marker"]) for each in looks}) == len(methods)


def test_figure_6_has_both_cub_benchmarks_and_figure_4_neither(tmp_path, monkeypatch):
    frozen = full_benchmark("cub200-frozen", 4, 2, "task", ["ewc", "rec"], "the convs are frozen")
    study = study_of(tmp_path, full_benchmark("cub200", 4, 1, "task", ["ewc"]), frozen)
    saved = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: saved.append(figure))
    drawn = dict(zip((picture.title for picture in draw_figures(study)), saved, strict=True))
    figure = drawn["Figure 6. Accuracy on CUB-200"]
    words = " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))
    assert "cub200-frozen (shortened), task unknown" in words and "cub200, task unknown" in words
    assert not any(title.startswith("Figure 4") for title in drawn)
