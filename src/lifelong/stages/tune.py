"""Grid-search methods on a benchmark's validation examples. Not part of `dvc repro`."""

import argparse
import csv
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import Field

from lifelong.errors import InputError
from lifelong.files import replacing
from lifelong.settings import Count, Settings, parse
from lifelong.study.jobs import own_process
from lifelong.study.lists import UniqueKeys, read_yaml
from lifelong.study.preparing import prepare
from lifelong.study.tuning import Point, Tuner, points
from lifelong.study.workspace import Workspace

GRIDS = Path("tuning.yaml")


class Search(Settings):
    trials: Count = 8
    tasks: Count | None = None  # the first ones that a trial runs; None: all
    seeds: list[int] = []  # of its own, so that none that is published has picked its settings
    grids: dict[str, dict[str, Annotated[list[Any], Field(min_length=1)]]] = {}


def axis(text: str) -> tuple[str, list[Any]]:
    key, _, values = text.partition("=")
    with suppress(yaml.YAMLError):
        if key and (parsed := yaml.load(f"[{values}]", UniqueKeys)):
            return key, parsed
    raise argparse.ArgumentTypeError(f"expected KEY=A,B, not {text}")


def write_trials(path: Path, trials: list[tuple[Point, float]]) -> None:
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow([*trials[0][0], "validation_accuracy"])
        table.writerows([*point.values(), round(score, 4)] for point, score in trials)


def main(*arguments: str) -> None:
    parser = argparse.ArgumentParser("tune", description=__doc__)
    parser.add_argument("benchmark")
    parser.add_argument("methods", nargs="*", help=f"by default, all that have a grid in {GRIDS}")
    parser.add_argument(
        "--grid",
        type=axis,
        action="append",
        metavar="KEY=A,B",
        help=f"an axis, in place of the grids in {GRIDS}",
    )
    parser.add_argument("--seeds", type=int, default=1, help="average over so many (default: 1)")
    options = parser.parse_args(arguments)
    benchmark, space = options.benchmark, Workspace(options.benchmark)
    searches = read_yaml(GRIDS) if GRIDS.exists() else {}
    search = parse(Search, searches.get(benchmark, {}), str(GRIDS), benchmark)

    seeds, tasks = search.seeds or space.setup.seeds, space.setup.data.count
    if not 1 <= options.seeds <= len(seeds):
        raise InputError(f"--seeds must be 1 to {len(seeds)}, as {benchmark} has no more")
    if (search.tasks or 0) > tasks:
        raise InputError(f"{GRIDS}: {benchmark}.tasks is {search.tasks}, but it has only {tasks}")

    tried = {}
    for method in options.methods or search.grids:
        if not (grid := dict(options.grid or search.grids.get(method, {}))):
            raise InputError(
                f"{GRIDS} has no grid for {benchmark}.{method}: add one, or use --grid"
            )
        tried[method] = points(grid, search.trials)
        for point in tried[method]:
            space.params.method(benchmark, method, point)  # a bad value fails before any training
    if not tried:
        raise InputError(f"{GRIDS} has no grids for {benchmark}: name a method and use --grid")

    own_process()
    tuner = Tuner(
        space.params, benchmark, prepare(space), seeds[: options.seeds], search.tasks or 0
    )
    for method, own in tried.items():
        trials = tuner.trials(method, own)
        path = Path("metrics/tuning", benchmark, f"{method}.csv")
        write_trials(path, trials)
        print(
            f"# validation accuracy {trials[0][1]:.4f}, the best of {len(trials)} trials in {path}"
        )
        for key, value in trials[0][0].items():
            if any(point[key] != value for point in own):
                print(f"settings.{benchmark}.{method}.{key}: {value}", flush=True)
