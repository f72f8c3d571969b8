"""`python -m lifelong.frozen STAGE ...`, in the folder of the study's params.yaml."""

import sys
from importlib import import_module

from lifelong.data.threads import sleep_while_waiting
from lifelong.errors import InputError
from lifelong.frozen.params import load

STAGES = ("features", "score", "logistic", "backbones", "speed", "summary")


def main(stage: str = "", *arguments: str) -> None:
    sleep_while_waiting()
    try:
        if stage not in STAGES:
            raise InputError(f"give the stage: {', '.join(STAGES)}")
        import_module(f"{__package__}.{stage}").main(load(), *arguments)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
