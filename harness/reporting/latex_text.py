"""Escape plain text for pdfLaTeX, estimate its width, and break it into lines.

Widths are in em of Computer Modern, and are rounded up.
"""

import re
from functools import lru_cache

COMMAND_BY_CHARACTER = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a line break, a bracket or a star would be read as its argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "≈": r"$\approx$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "−": "$-$",
    "×": r"$\times$",
    "…": "...",
    "α": r"$\alpha$",
    "β": r"$\beta$",
    "γ": r"$\gamma$",
    "ε": r"$\varepsilon$",
    "μ": r"$\mu$",
    "τ": r"$\tau$",
    "χ": r"$\chi$",
}
TYPESETTABLE_CHARACTER = re.compile(r"[\x20-\x7e¡-©®-¹¼-ÏÑ-Ýß-ïñ-ýÿ–—‘’“”†]")
CHARACTERS_BY_WIDTH = {
    0.28: ".,:;![]'il|",
    0.34: " -fj",
    0.40: "()rstI",
    0.50: "0123456789acegoz/*$_†",
    0.56: "bdhknpquvxyJS",
    0.79: "wABCDEFGHKLNOPQRTUVXYZ+=<>±≈≤≥−×&@",
    0.92: "mM%#",
}
WIDTH_BY_CHARACTER = {
    character: width
    for width, characters in CHARACTERS_BY_WIDTH.items()
    for character in characters
}
DEFAULT_CHARACTER_WIDTH = 1.12
BOLD_WIDTH_FACTOR = 1.2
# A short interval in brackets and "mean ± SD" each count as one word.
WORD = re.compile(r"\[[^\[\]]{1,20}\]\S*|(?:< )?\S+(?: ± \S+)?")


def replace_unsupported_characters(text: str) -> str:
    """Write each character that pdfLaTeX cannot set as its code point, so that `text` compiles."""
    pieces = []
    for character in text:
        if character in COMMAND_BY_CHARACTER or TYPESETTABLE_CHARACTER.match(character):
            pieces.append(character)
        else:
            pieces.append(f"[U+{ord(character):04X}]")
    return "".join(pieces)


def escape_latex(text: str) -> str:
    """Return LaTeX source that typesets `text` literally."""
    supported_text = replace_unsupported_characters(text)
    return "".join(COMMAND_BY_CHARACTER.get(character, character) for character in supported_text)


@lru_cache(maxsize=4096)
def estimate_width(text: str, is_bold: bool = False) -> float:
    """Return an upper bound on the width of `text`, which holds only supported characters."""
    width = sum(WIDTH_BY_CHARACTER.get(character, DEFAULT_CHARACTER_WIDTH) for character in text)
    if is_bold:
        return width * BOLD_WIDTH_FACTOR
    return width


def split_words(text: str) -> list[str]:
    """Return the parts of `text` between which a line may break."""
    return WORD.findall(text)


def wrap_text(text: str, max_width: float, is_bold: bool = False) -> list[str]:
    """Break `text` into lines of at most `max_width`, inside a word only if it is wider."""
    if estimate_width(text, is_bold) <= max_width:
        return [text]
    lines: list[str] = []
    for word in split_words(text):
        if lines and estimate_width(f"{lines[-1]} {word}", is_bold) <= max_width:
            lines[-1] += f" {word}"
            continue
        lines.append("")
        for character in word:
            if estimate_width(lines[-1] + character, is_bold) > max_width:
                lines.append("")
            lines[-1] += character
    return lines
