"""How wide a name is, whatever its alphabet, and how it is shortened to fit."""

import functools

from matplotlib.font_manager import findfont, get_font
from matplotlib.ft2font import FT2Font

FONT_SIZE = 9
_ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"


def text_width(text: str, size: float = FONT_SIZE) -> float:
    """In points, in matplotlib's own font. The fonts of browsers are no wider."""
    return size * sum(map(_advance, text))


def shorten(name: object, width: float = 170) -> str:
    """One line of at most `width` points. The middle goes, as names often differ at the ends."""
    text = " ".join(str(name).split())
    shown, kept = text, min(len(text) // 2, int(width) // 4)
    while kept and text_width(shown) > width:
        shown, kept = text[:kept] + _ELLIPSIS + text[-kept:], kept - 1
    return shown


@functools.cache
def _advance(letter: str) -> float:
    font: FT2Font = get_font(findfont("DejaVu Sans"))
    if not font.get_char_index(ord(letter)):
        return 1.0  # Such as Chinese, whose letters are square.
    font.set_size(100, 72)
    return font.load_char(ord(letter)).linearHoriAdvance / 65536 / 100
