"""Class names, and when two of them are one name spelt in two ways."""

import re
import unicodedata


def composed(name: str) -> str:
    """macOS stores é as two code points, other systems as one."""
    return unicodedata.normalize("NFC", name)


def is_text(name: str) -> bool:
    """False if it stands for bytes that are not UTF-8."""
    return not re.search("[\ud800-\udfff]", name)


def spelling_key(name: str) -> str:
    """The same for `Golden retriever` and `golden_retriever`, and for `007` and `7.0`.

    A sign is no separator, so `-1` and `1`, `A-` and `A`, and `1-2` and `12` stay apart.
    """
    letters = unicodedata.normalize("NFKC", name).casefold()
    key = "".join(letter for letter in letters if unicodedata.category(letter) != "Cf").strip()
    if number := re.fullmatch(r"0*(\d+)(\.0+)?", key):
        return number[1]
    key = re.sub(r"(?<=\w)\.$", "", key)  # Windows drops a folder name's last full stop
    key = re.sub(r"(?<=[^\s_-])[\s_-]+(?=[^\s_-])", " ", key)
    return re.sub(r"(?<!\d) | (?!\d)", "", key)
