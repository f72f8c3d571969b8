"""How each column of a table is headed and printed."""

from dataclasses import dataclass

NOT_RUN, NOT_APPLICABLE, TICK = "not run", "n/a", "✓"
FIRST_TASK, SECOND_TASK = "accuracy_on_1", "accuracy_on_2"  # in retraining, the old and new data


@dataclass(frozen=True)
class Column:
    heading: str
    spec: str = ""  # a number's format; text has none
    scale: int = 1
    missing: str = ""
    spread: bool = False  # whether `<key>_std` is shown with it


def percent(heading: str, spec: str = "z.1f") -> Column:
    return Column(heading, spec, scale=100, missing=NOT_APPLICABLE, spread=True)


# A key that is not here is text, and its own heading.
COLUMNS = {
    "method": Column("Method"),
    "head": Column("Head"),
    "told_task": Column("Told task"),
    "seeds": Column("Seeds", ".0f"),
    "accuracy": percent("Accuracy %"),
    "shared_accuracy": Column("Accuracy %, shared order", "z.1f", 100, NOT_APPLICABLE),
    "gap_closed": Column("Gap closed %", "z.0f", 100, NOT_APPLICABLE),
    "average_incremental_accuracy": percent("Average incremental accuracy %"),
    "forgetting": percent("Forgetting"),
    "backward_transfer": percent("Backward transfer"),
    "accuracy_task_unknown": percent("Accuracy %, task unknown"),
    "accuracy_task_known": percent("Accuracy %, task known"),
    "auroc": percent("AUROC %"),
    "params_first": Column("Params, first", ",.0f"),
    "params_last": Column("Params, last", ",.0f"),
    "kept_examples": Column("Examples kept", ",.0f"),
    "state_bytes": Column("State bytes", ",.0f"),
    "state_ratio": Column("State / network", ".2f"),
    "state_megabytes": Column("State MB", ",.1f"),
    "minutes": Column("Training minutes", ",.2f"),
    "tasks": Column("Tasks", "d"),
    "tasks_trained": Column("Tasks trained", ".1f"),
    "paper_params": Column("Paper, quoted: params"),
    "paper_accuracy": Column("Paper, quoted: accuracy %", ".1f"),
    "paper_auroc": Column("Paper, quoted: AUROC %", ".1f"),
    "seed": Column("Seed", "d"),
    "task": Column("Task", "d"),
    "children": Column("Plans drawn", ".0f"),
    "actions": Column("Expansion"),
    "architecture": Column("Architecture"),
    "peak_params": Column("Largest params", ",.0f"),
    "regularized": percent("Regularized %"),
    "teacher": percent("Teacher %"),
    "student": percent("Student %"),
    "paper_lead": Column("Lead, quoted from the paper", "+z.2f"),
    "lead": Column("Lead, measured", "+z.2f"),
    "low": Column("95% low", "+z.2f"),
    "high": Column("95% high", "+z.2f"),
    "paired_seeds": Column("Paired seeds", ".0f"),
}
