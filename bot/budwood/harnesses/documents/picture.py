"""An image, at a size that every model with vision takes."""

import base64
import io
from typing import BinaryIO

import PIL.Image

from budwood.harnesses.documents.viewing import Reading
from budwood.models.calls import Image

_LONGEST_SIDE = 1200
_MOST_PIXELS = 30_000_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")


def read(file: BinaryIO) -> Reading:
    try:
        picture = PIL.Image.open(file, formats=_FORMATS)
    except PIL.Image.DecompressionBombError:
        return Reading(text=f"[Not shown: it has over {_MOST_PIXELS:,} pixels.]")
    frames = getattr(picture, "n_frames", 1)
    text = f"A {picture.format} image of {picture.width} x {picture.height} pixels, in mode {picture.mode}."
    if picture.width * picture.height > _MOST_PIXELS:
        return Reading(text=f"{text} [Not shown: it has over {_MOST_PIXELS:,} pixels.]")
    if frames > 1:
        text += f" [Not shown: all but the first of its {frames} frames.]"
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    on_white = PIL.Image.alpha_composite(PIL.Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return Reading(text=text, image=as_image(on_white))


def as_image(picture: PIL.Image.Image) -> Image:
    saved = io.BytesIO()
    picture.convert("RGB").save(saved, "JPEG", quality=85)
    return Image(jpeg=base64.b64encode(saved.getvalue()).decode())
