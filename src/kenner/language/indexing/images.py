"""Image files, kept in the index as small copies."""

import io
import warnings
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageOps

from kenner.language.indexing.chunks import IMAGE, Chunk
from kenner.support.errors import InputError

_SIDE = 384  # pixels; the usual image models see no more
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP")  # others, such as EPS, start programs


def read_image(path: Path, name: str) -> Iterator[Chunk]:
    """Upright as a viewer shows it, and on white where it is transparent."""
    try:
        with (
            warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
            Image.open(path, formats=_FORMATS) as stored,
        ):
            stored.draft("RGB", (_SIDE, _SIDE))
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I;16"):  # converting would clip it to white
                image = image.point(lambda level: level / 256)
            image = image.convert("RGBA")
    except (Image.DecompressionBombWarning, Image.DecompressionBombError):
        raise InputError(f"it has over {Image.MAX_IMAGE_PIXELS:,} pixels, the limit.") from None
    except (OSError, ValueError, SyntaxError):
        raise InputError("it is cut off, damaged or not an image.") from None
    image.thumbnail((_SIDE, _SIDE))
    flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    flat.save(copy := io.BytesIO(), "JPEG", quality=90)
    yield Chunk(IMAGE, name, pixels=copy.getvalue())


def decode_image(pixels: bytes) -> Image.Image:
    return Image.open(io.BytesIO(pixels), formats=["JPEG"])
