"""A photo that has been opened and not yet decoded."""

from dataclasses import dataclass

from PIL import Image

from scenetale_core.colour import to_srgb
from scenetale_core.errors import ScenetaleError

MOST_PIXELS = 300_000_000

_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Finish:
    """What makes a photo's stored pixels upright sRGB."""

    orientation: int
    profile: bytes | None

    def apply(self, image: Image.Image) -> Image.Image:
        image, turn = to_srgb(image, self.profile), _TO_UPRIGHT.get(self.orientation)
        return image if turn is None else image.transpose(turn)


@dataclass(frozen=True)
class Still:
    image: Image.Image
    size: tuple[int, int]
    """The full size as stored, which `image` lacks if it is a preview."""
    orientation: int
    """As in EXIF."""
    exif: Image.Exif

    @property
    def upright_size(self) -> tuple[int, int]:
        return self.turned(self.size)

    def turned(self, size: tuple[int, int]) -> tuple[int, int]:
        return (size[1], size[0]) if self.orientation in (5, 6, 7, 8) else size

    @property
    def finish(self) -> Finish:
        return Finish(self.orientation, self.image.info.get("icc_profile"))


def check_size(size: tuple[int, int]) -> None:
    if size[0] * size[1] > MOST_PIXELS:
        raise ScenetaleError(
            f"{size[0]} x {size[1]} is over the limit of {MOST_PIXELS // 10**6} megapixels"
        )
