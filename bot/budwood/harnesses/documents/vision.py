"""Finding out whether the judge sees images. An endpoint may take one and drop it without a word."""

import functools
import re
import threading

import PIL.Image

from budwood.harnesses.documents.picture import as_image
from budwood.models.calls import Ask, Call, Message

_COLOURS = ("green", "black", "yellow")
_QUESTION = "Name the colour of each of this image's three stripes, from left to right, in one word each."
_ASKING = threading.Lock()


def sees_images(ask: Ask) -> bool:
    """The judge is asked once in each job."""
    with _ASKING:
        return _names_the_colours(ask)


@functools.lru_cache(maxsize=1)
def _names_the_colours(ask: Ask) -> bool:
    stripes = PIL.Image.new("RGB", (100 * len(_COLOURS), 200))
    for number, colour in enumerate(_COLOURS):
        stripes.paste(colour, (100 * number, 0, 100 * (number + 1), 200))
    reply = ask(Call(role="judge", messages=(Message(role="user", text=_QUESTION, images=(as_image(stripes),)),)))
    return not reply.failure and bool(re.search(".*".join(_COLOURS), reply.text, re.I | re.S))
