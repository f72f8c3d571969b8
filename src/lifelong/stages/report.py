"""Draw a study's tables, figures and page from what has been collected."""

from pathlib import Path

from lifelong.report import render, summarize
from lifelong.study.lists import load_lists, read_yaml


def main(study: str | None = None) -> None:
    """The study in the current folder; or as `study`, all that its `run.studies` names."""
    if study:
        files = [file for name in load_lists().studies for file in _results(Path("studies", name))]
        render(study, files, Path("metrics", study), Path("plots", study))
    elif (lists := load_lists()).report:
        title = lists.study or "own"
        render(title, _results(Path()), lists.folder("metrics"), lists.folder("plots"))
    else:
        summarize(_results(Path()), lists.folder("metrics"))


def _results(folder: Path) -> list[Path]:
    lists = load_lists(folder)
    names = (
        read_yaml(folder / "params.yaml")["settings"] if lists.keep_results else lists.benchmarks
    )
    return [folder / lists.folder("metrics") / "runs" / f"{name}.json" for name in names]
