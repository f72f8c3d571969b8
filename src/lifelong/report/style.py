"""A method's look, the same in every figure and study."""

import zlib
from typing import Any

# Okabe and Ito's colours with Tol's indigo, wine and olive. No palette keeps 16 hues apart under
# colour blindness, so a family shares its hue, and the marker and line tell its members apart.
BLACK, GREY, ORANGE, SKY, GREEN = "#000000", "#888888", "#E69F00", "#56B4E9", "#009E73"
BLUE, RED, PINK, INDIGO, WINE = "#0072B2", "#D55E00", "#CC79A7", "#332288", "#882255"
OLIVE = "#999933"
LOOKS = {
    "sn": (GREY, "x", "-"),
    "net2net": (GREY, "d", "--"),
    "ewc": (BLUE, "o", "-"),
    "net2net-ewc": (BLUE, "d", "--"),
    "ewc-l1": (SKY, "<", ":"),
    "ewc-l21": (SKY, ">", "--"),
    "rewc": (INDIGO, "h", "-."),
    "lwf": (OLIVE, "v", "-"),
    "gem": (PINK, "P", "-"),
    "pgn": (WINE, "X", ":"),
    "den": (WINE, "^", "--"),
    "mwc": (GREEN, "s", "-"),
    "mwc-long": (GREEN, "+", ":"),
    "rec": (ORANGE, "D", "-"),
    "rec-all": (ORANGE, "p", "--"),
    "rec-plus": (RED, "*", "-"),
    "joint": (BLACK, ".", ":"),
    "base": (BLACK, "s", ":"),
    "scratch": (GREY, "d", "--"),
    "finetune": (GREY, "x", "-"),
    "mas": (SKY, "v", "-"),
    "selfless": (GREEN, "^", "-"),
    "boostnet": (ORANGE, "P", "-"),
    "frostnet": (RED, "D", "-"),
}
SPARE_COLOURS = (BLACK, ORANGE, SKY, GREEN, BLUE, PINK, INDIGO, WINE, OLIVE)
SPARE_MARKERS = "osD^v<>p"


def look(method: str) -> dict[str, Any]:
    """Line properties. Users' methods are hollow, with a look that depends on their name alone."""
    turn, index = divmod(zlib.crc32(method.encode()), len(SPARE_COLOURS))
    spare = (SPARE_COLOURS[index], SPARE_MARKERS[turn % len(SPARE_MARKERS)], "-.")
    colour, marker, line = LOOKS.get(method, spare)
    return {
        "color": colour,
        "marker": marker,
        "linestyle": line,
        "markerfacecolor": colour if method in LOOKS else "white",
        "markersize": 9 if marker == "*" else 4.5,
        "linewidth": 2 if method == "rec-plus" else 1.2,
    }
