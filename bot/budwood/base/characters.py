"""The characters that a reader cannot see."""

import re

BOM = "\ufeff"
"""The byte order mark. A text that may be written back keeps it, so that its bytes stay as they were."""

INVISIBLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2064\u2066-\u2069\ud800-\udfff\ufeff"
    "\U000e0000-\U000e007f]"
)
"""These can hide text, reorder it or steer a terminal. Tabs, line ends and the joiners of emoji and Persian cannot."""
