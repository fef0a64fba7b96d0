"""From any of Pillow's modes and any colour profile to the 8-bit sRGB that a viewer shows."""

import functools
import io

import numpy as np
from PIL import Image, ImageCms, ImageStat

_NEARLY_WHITE = 240


def to_resizable(image: Image.Image) -> Image.Image:
    """Eight bits a channel and no palette, with any transparency as alpha."""
    if image.mode.startswith("I;16"):
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode in ("I", "F"):  # These have no agreed white, so viewers stretch them.
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        values -= min(float(values.min()), 0)
        return Image.fromarray((values * (255 / max(float(values.max()), 1))).astype(np.uint8))
    if image.has_transparency_data and image.mode not in ("RGBA", "LA"):
        return image.convert("RGBA")
    if image.mode in ("L", "LA", "RGB", "RGBA", "CMYK"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Takes what `to_resizable` gives."""
    alpha = image.getchannel("A") if image.mode.endswith("A") else None
    opaque = image.convert(image.mode.removesuffix("A"))
    transform = _transform(profile, opaque.mode) if isinstance(profile, bytes) else None
    colours = transform.apply(opaque) if transform else opaque.convert("RGB")
    if alpha is None:
        return colours
    # On a white page, a white logo would be a blank picture.
    white = ImageStat.Stat(colours.convert("L"), alpha).mean[0] > _NEARLY_WHITE
    return Image.composite(
        colours, Image.new("RGB", image.size, "gray" if white else "white"), alpha
    )


@functools.lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB IEC"):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None  # Viewers also ignore a profile that is damaged, or for another mode.
