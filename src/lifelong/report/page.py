"""The whole report as one HTML page that loads nothing else."""

import base64
from html import escape

from lifelong.report.figures import Picture
from lifelong.report.formats import Table, to_html

CSS = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1a1a1a; background: #fff;
       max-width: 1400px; margin: 0 auto; padding: 0 1.2rem 3rem }
nav { position: sticky; top: 0; z-index: 1; background: #fff; padding: .6rem 0;
      border-bottom: 1px solid #ccc; display: flex; flex-wrap: wrap; gap: .2rem 1.4rem }
a { color: #0072b2 }
h2 { margin-top: 2.5rem; scroll-margin-top: 4rem }
img { display: block; max-width: 100%; margin: 1.5rem 0 }
summary { font-weight: 600; margin: 1.5rem 0 .5rem; cursor: pointer }
.scroll { overflow: auto; max-height: 85vh }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .55rem; text-align: left }
th { position: sticky; top: 0; background: #e9edf1; vertical-align: bottom }
td { vertical-align: top }
td.number { white-space: nowrap }
td.long { min-width: 13rem; max-width: 24rem }
.number { text-align: right }
tbody tr:nth-child(even) { background: #f6f7f9 }
.note { font-size: 13px; color: #555; max-width: 60rem; margin: .4rem 0 }
"""


def _image(picture: Picture) -> str:
    data = base64.b64encode(picture.png).decode()
    return f'<img alt="{escape(picture.title)}" src="data:image/png;base64,{data}">'


def page(study: str, pictures: list[Picture], sections: dict[str, list[Table]]) -> str:
    parts = {"Figures": [_image(picture) for picture in pictures]}
    parts |= {heading: [to_html(table) for table in tables] for heading, tables in sections.items()}
    title = escape(f"lifelong: the {study} study")
    links = "".join(f'<a href="#part-{i}">{escape(name)}</a>' for i, name in enumerate(parts))
    body = "\n".join(
        "\n".join([f'<h2 id="part-{index}">{escape(heading)}</h2>', *items])
        for index, (heading, items) in enumerate(parts.items())
    )
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<link rel="icon" href="data:,"><title>{title}</title><style>{CSS}</style></head>\n'
        f"<body><h1>{title}</h1><nav>{links}</nav>\n{body}\n</body></html>\n"
    )
