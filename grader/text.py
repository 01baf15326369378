"""Users' text on its way in and out."""

import re

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def decode(data: bytes) -> str:
    """The text of a file as editors and spreadsheets save it: UTF-8, UTF-16 with a BOM, or Windows-1252."""
    import logging  # Imported late: checking code never needs these.

    from bs4.dammit import UnicodeDammit

    logging.getLogger("bs4.dammit").disabled = True  # The reader's own message names what cannot be read.
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or "" if data else ""


def printable(text: str) -> str:
    """The text with control characters spelt out, so that it cannot steer a terminal or break XML."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def place(file: str, line: int | None) -> str:
    return printable(file) + (f":{line}" if line else "")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
