"""Jobs as tasks on a Ray cluster, each retried if its worker dies."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from lifelong.errors import InputError
from lifelong.study.source import PACKAGE

CLUSTER = "LIFELONG_CLUSTER"  # Ray's address; not a param, since it changes no result
Result = TypeVar("Result")


def on_cluster(
    address: str,
    work: Callable[[Any, Any, int], Result],
    data: Any,
    jobs: Sequence[Any],
    threads: int,
    source: Path | None,
) -> list[Result]:
    """`work(data, job, threads)` for each job. `source` is the study's own."""
    try:
        import ray
    except ImportError as error:
        raise InputError(
            f"{CLUSTER} is set, but Ray is not installed: install the `ray` extra"
        ) from error

    if not ray.is_initialized():
        # Workers get this very source, since it is what DVC has hashed.
        own = {"working_dir": str(source)} if source and source.is_dir() else {}
        ray.init(address, runtime_env={"py_modules": [str(PACKAGE)], **own})
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    # Ray takes only a plain function, and `work` may be a partial one.
    task: Any = ray.remote(**request(nodes, threads))(lambda *given: work(*given))
    shared = ray.put(data)
    return ray.get([task.remote(shared, job, threads) for job in jobs])


def request(nodes: list[dict[str, float]], threads: int) -> dict[str, Any]:
    """A GPU if there is one, and no more cores than one node that can take the task has."""
    with_gpu = [node for node in nodes if node.get("GPU", 0) >= 1]
    widest = max(node.get("CPU", 0) for node in with_gpu or nodes)
    return {"num_gpus": int(bool(with_gpu)), "num_cpus": min(threads, widest)}
