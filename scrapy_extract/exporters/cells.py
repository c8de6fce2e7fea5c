"""Text that a spreadsheet must not run."""

import re

_FORMULA_START = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r]")
_NOT_A_FORMULA = re.compile(
    r"""\s*(?:
        [-+]\ ?(?:[A-Z]{0,3}[$¢-¥₠-⃀]\ ?)?\.?\d[\d.,'\s]*(?:[eE][-+]?\d+)?
            (?:[%‰°$¢-¥₠-⃀]|[^\W\d]{1,5}){0,2}  # an amount
        | \+\ ?\(?\d[\d\s()./-]{5,}(?:(?:x|ext\.?)\ ?\d+)?  # a phone number
        | @[\w.-]+(?:@[\w.-]+)?  # a handle
        | [-+@]+
    )\s*""",
    re.VERBOSE,
)


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run."""
    if _FORMULA_START.match(text) and not (len(text) < 100 and _NOT_A_FORMULA.fullmatch(text)):
        return f"'{text}"
    return text
