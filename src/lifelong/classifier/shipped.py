"""An exported classifier, run by onnxruntime. Nothing here imports torch."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np

from lifelong.classifier.inputs import AnyPath
from lifelong.classifier.predictor import Predictor, Run
from lifelong.data.preparation import Preparation
from lifelong.data.threads import in_parallel
from lifelong.errors import InputError
from lifelong.files import reading
from lifelong.nets.onnx_file import INPUT, OUTPUTS, Metadata, read_metadata

VALUES_AT_ONCE = 2 * 3 * 224 * 224  # of inputs; a larger batch falls out of the CPU's cache


class OnnxClassifier(Predictor):
    """Make one with `load`. It predicts and evaluates, on the CPU, and cannot learn."""

    def __init__(self, path: Path, metadata: Metadata, session: Any) -> None:
        self._path, self._metadata, self._session = path, metadata, session
        weights = [path.resolve().parent / name for name in [metadata.external_data] if name]
        self._files = [file.absolute() for file in (path, *weights)]

    @property
    def classes(self) -> list[str]:
        """In the order of the outputs."""
        return self._metadata.classes

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        """A file that `export` wrote."""
        path = Path(path)
        with reading(path) as file:
            metadata = read_metadata(path, file)
            file.seek(0)
            content = file.read()
        session = _session(path, content)
        inputs = [(own.name, own.shape[1:]) for own in session.get_inputs()]
        outputs = [own.name for own in session.get_outputs()]
        fits = inputs == [(INPUT, list(metadata.preparation.shape))]
        if not (fits and outputs in (OUTPUTS[:1], OUTPUTS)):
            raise InputError(f"{path}: its graph does not fit its metadata")
        return cls(path, metadata, session)

    def _runner(self, task: int | None) -> tuple[Run, list[str], Preparation]:
        if task is not None:
            raise InputError(f"{self._path}: its task was chosen by export; leave out --task")
        return self._run, self.classes, self._metadata.preparation

    def _run(self, chunk: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        step = max(1, VALUES_AT_ONCE // math.prod(chunk.shape[1:]))
        batches = [chunk[start : start + step] for start in range(0, len(chunk), step)]
        outputs = in_parallel(lambda number: self._outputs(batches[number]), len(batches))
        probabilities, *familiarity = map(np.concatenate, zip(*outputs, strict=True))
        return probabilities, familiarity[0] if familiarity else None

    def _outputs(self, batch: np.ndarray) -> list[np.ndarray]:
        images = batch / np.float32(255) if batch.dtype == np.uint8 else batch
        with _refusing(self._path):
            outputs = self._session.run(None, {INPUT: images})
        shapes = [(len(batch), len(self.classes)), (len(batch),)]
        if [np.shape(own) for own in outputs] != shapes[: len(outputs)]:
            raise InputError(f"{self._path}: its graph does not fit its metadata")
        if not all(np.isfinite(own).all() for own in outputs):
            raise InputError(
                f"{self._path}: gives NaN or infinity; its weights are damaged,"
                " or an input is far out of range"
            )
        return outputs


def _session(path: Path, content: bytes) -> Any:
    onnxruntime = _onnxruntime()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # it would print each error as well as raise it
    # A batch to each thread. Threads that share an operator would all wait for a busy core.
    options.intra_op_num_threads = 1
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", os.fsencode(path.resolve().parent)
    )
    with _refusing(path):  # with its fallback, it would print the error to stdout and try again
        return onnxruntime.InferenceSession(
            content, options, ["CPUExecutionProvider"], enable_fallback=False
        )


def _onnxruntime() -> ModuleType:
    """Unless this is set while it loads, it keeps a device ID and reports its use to its maker."""
    switch = "ORT_DISABLE_TELEMETRY"
    is_set = switch in os.environ
    os.environ.setdefault(switch, "1")
    try:
        import onnxruntime
    finally:
        if not is_set:
            os.environ.pop(switch, None)
    return onnxruntime


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # onnxruntime's errors have no base class of their own
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{path}: damaged, or onnxruntime cannot run it ({cause})") from error
