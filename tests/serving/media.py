"""Small real files, as (name, content)."""

from fixtures.pictures import sample, saved
from fixtures.videos import encode, timed

MARKUP = "<img src=x onerror=document.title=1>=1+1 #%&?é.jpg"

ASTRONAUT, CAT, COFFEE, ROCKET = (
    (f"{name}.jpg", saved(sample(name))) for name in ("astronaut", "chelsea", "coffee", "rocket")
)
CLIP = "clip.mp4", encode(timed([(1, 3), (2, 3)]))
BROKEN = "broken.jpg", b"PK\x03\x04" + bytes(200)
