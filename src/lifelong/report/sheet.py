"""A grid of panels, saved as PNG and PDF bytes that depend on what was drawn alone."""

import io
import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from PIL import Image

from lifelong.report.formats import one_line

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name with dollar signs stays text
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.handlelength": 2.6,
    "pdf.fonttype": 42,
}
DPI = 105
# Inches. Placing the axes by hand is several times faster than a layout engine.
LEFT, PLOT_WIDTH, LEGEND_WIDTH, ABOVE, PLOT_HEIGHT, BELOW = 0.65, 3.5, 2.4, 0.35, 2.4, 0.55
TITLE_LINE, NOTE_LINE = 0.2, 0.14


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    png: bytes
    pdf: bytes


class Sheet:
    """Panels in two columns, each with room for a legend to its right.

    Only the PNG has the title and the notes. A PDF goes into a paper, which has its own captions.
    """

    def __init__(
        self, title: str, panels: int, notes: list[str], plot: tuple[float, float] | None = None
    ) -> None:
        self.title, self.plot = one_line(title), plot or (PLOT_WIDTH, PLOT_HEIGHT)
        self.columns = min(panels, 2)
        self.cell = (
            LEFT + self.plot[0] + (0.6 if plot else LEGEND_WIDTH),
            ABOVE + self.plot[1] + BELOW,
        )
        width = self.columns * self.cell[0]
        head = textwrap.wrap(self.title, int(10 * width))
        foot = textwrap.wrap(" ".join(notes), int(17 * width))
        bottom = NOTE_LINE * (len(foot) + 1)
        top = bottom + math.ceil(panels / self.columns) * self.cell[1]
        self.body = Bbox.from_extents(0, bottom, width, top)
        self.figure = Figure(figsize=(width, top + TITLE_LINE * len(head) + 0.1), dpi=DPI)
        inches = self.figure.dpi_scale_trans
        self.captions = [
            self.figure.text(0.15, top, "\n".join(head), size=11, weight="bold", va="bottom"),
            self.figure.text(0.15, 0.1, "\n".join(foot), size=7.5, color="#444444"),
        ]
        for caption in self.captions:
            caption.set_transform(inches)

    def add_panel(self, heading: str) -> Axes:
        down, across = divmod(len(self.figure.axes), self.columns)
        left = across * self.cell[0] + LEFT
        bottom = self.body.y1 - (down + 1) * self.cell[1] + BELOW
        width, height = self.figure.get_size_inches()
        box = (left / width, bottom / height, self.plot[0] / width, self.plot[1] / height)
        axes = self.figure.add_axes(box)
        axes.set_title(one_line(heading), y=1)
        # Fixed, or each drawing measures every tick label to place them.
        axes.xaxis.set_label_coords(0.5, -0.3 / self.plot[1])
        axes.yaxis.set_label_coords(-0.44 / self.plot[0], 0.5)
        return axes

    def finish(self, name: str) -> Picture:
        png, pdf = io.BytesIO(), io.BytesIO()
        canvas = FigureCanvasAgg(self.figure)
        canvas.draw()
        pixels = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        # A palette makes the file a third of the size; this method keeps rare colours true.
        pixels.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(png, "png")
        for caption in self.captions:
            caption.remove()
        metadata = {"CreationDate": None}
        self.figure.savefig(pdf, format="pdf", bbox_inches=self.body, metadata=metadata)
        return Picture(name, self.title, png.getvalue(), pdf.getvalue())
