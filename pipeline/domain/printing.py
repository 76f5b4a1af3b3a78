"""Users' text, made safe to show."""

import re

# Control characters, which can drive a terminal, and those that reverse the text after them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


def replace_control_characters(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)
