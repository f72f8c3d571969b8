"""What learning costs: processor time on a CPU, and elapsed time on a GPU."""

import time

import torch

from lifelong.study.setups import Scoring


class Stopwatch:
    """Of jobs that run side by side, and so share the time. Each has spent `earlier` seconds."""

    def __init__(self, device: torch.device, jobs: int, earlier: float = 0) -> None:
        self.device, self.jobs, self.earlier = device, jobs, earlier
        self.started = self._now()

    def record(self, scoring: Scoring) -> dict[str, float]:
        seconds = self.earlier + (self._now() - self.started) / self.jobs
        return {"seconds": round(seconds, 2)} if scoring.timed else {}

    def _now(self) -> float:
        if self.device.type == "cpu":
            return time.process_time()
        torch.cuda.synchronize(self.device)
        return time.perf_counter()
