"""The Jinja templates beside this file. HTML is escaped here, LaTeX by the caller."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

ENVIRONMENT = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    variable_start_string="<<",  # LaTeX is full of braces
    variable_end_string=">>",
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
ENVIRONMENT.globals["zip"] = zip


def fill(template: str, **values: object) -> str:
    return ENVIRONMENT.get_template(template).render(values)
