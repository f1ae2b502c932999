"""Numbers as a spreadsheet shows them."""

import re
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import lru_cache

# Quoted text, an escaped character, padding, a code in brackets, the digits, or any one character.
_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^]]*\]|General|@|\.?[0#?][0#?,.]*(?:E[+-]0+)?|.', re.IGNORECASE
)
_DIGITS = re.compile(r"([0#?,]*?)(?:\.([0#?]*))?(,*)(?:([Ee])([+-])(0+))?")


def general(value: float) -> str:
    """At the precision that Excel shows."""
    return f"{value:.15g}"


def shown(value: float, number_format: str) -> str | None:
    """A number in an Excel format, or None for a fraction, a condition or a mask such as 00-00."""
    sections = _sections(number_format)
    tokens, minus = sections[0], "-" if value < 0 else ""
    if value < 0 and len(sections) > 1:
        tokens, minus = sections[1], ""
    elif value == 0 and len(sections) > 2:
        tokens = sections[2]
    number = Decimal(general(abs(value))).scaleb(2 * tokens.count("%"))
    parts, has_digits = [], False
    for token in tokens:
        if token.lower() in ("general", "@"):
            parts.append(general(abs(value)))
        elif token.lstrip(".")[:1] in ("0", "#", "?"):
            if has_digits or not (pattern := _DIGITS.fullmatch(token)):
                return None
            has_digits = True
            parts.append(_digits(number, pattern))
        elif token == "/" or token.startswith(("[<", "[>", "[=")):
            return None
        elif token.startswith("[$"):  # a currency and its locale, as in [$€-407]
            parts.append(token[2:-1].partition("-")[0])
        elif token[0] not in "[_*":
            parts.append(token[1:] if token[0] == "\\" else token.strip('"'))
    text = "".join(parts).strip()
    return minus + text if re.search("[1-9]", text) else text  # there is no -0.0


@lru_cache(maxsize=256)
def _sections(number_format: str) -> list[list[str]]:
    """The tokens for positive numbers, and then for negative ones and zero if they differ."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return [section for section in sections if section != ["@"]] or sections


def _digits(number: Decimal, pattern: re.Match[str]) -> str:
    before, after, scaling, letter, plus, power_digits = pattern.groups("")
    number = number.scaleb(-3 * len(scaling))
    suffix = ""
    with localcontext(rounding=ROUND_HALF_UP):
        if letter:
            power = int(f"{number:.{len(after)}e}".partition("e")[2]) if number else 0
            power -= power % max(len(before), 1)
            number = number.scaleb(-power)
            sign = "-" if power < 0 else plus.strip("-")
            suffix = f"{letter}{sign}{abs(power):0{len(power_digits)}}"
        whole, _, fraction = f"{number:.{len(after)}f}".partition(".")
    whole = whole.lstrip("0").zfill(before.count("0"))
    if "," in before:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    fraction = fraction.rstrip("0").ljust(after.count("0"), "0")
    return f"{whole}{'.' if '.' in pattern[0] else ''}{fraction}{suffix}"
