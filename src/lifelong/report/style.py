"""A method's look. That of a known method is the same in every figure and study."""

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
    "si": (SKY, "s", "-."),
    "er": (PINK, "o", "--"),
    "derpp": (WINE, "s", "-"),
    "icarl": (OLIVE, "^", "--"),
    "refit": (GREEN, "o", "-."),
    "ranpac": (INDIGO, "D", "--"),
    "slca": (ORANGE, "v", ":"),
    "base": (BLACK, "s", ":"),
    "scratch": (GREY, "d", "--"),
    "finetune": (GREY, "x", "-"),
    "mas": (SKY, "v", "-"),
    "selfless": (GREEN, "^", "-"),
    "boostnet": (ORANGE, "P", "-"),
    "frostnet": (RED, "D", "-"),
}
SPARE_COLOURS = (BLUE, ORANGE, GREEN, PINK, INDIGO, SKY, WINE, OLIVE, BLACK)
SPARE_MARKERS = "osD^v<>p"


def look(method: str, among: list[str]) -> dict[str, Any]:
    """Line properties. Users' methods are hollow, and take the spare looks in turn."""
    if method in LOOKS:
        colour, marker, line = LOOKS[method]
    else:
        turn = [name for name in among if name not in LOOKS].index(method)
        colour, marker = (spare[turn % len(spare)] for spare in (SPARE_COLOURS, SPARE_MARKERS))
        line = "-."
    return {
        "color": colour,
        "marker": marker,
        "linestyle": line,
        "markerfacecolor": colour if method in LOOKS else "white",
        "markersize": 9 if marker == "*" else 4.5,
        "linewidth": 2 if method == "rec-plus" else 1.2,
    }
