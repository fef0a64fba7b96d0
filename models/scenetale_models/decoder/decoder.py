# PLACEHOLDER with the final interface; never committed.
from collections.abc import Sequence
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.records import Caption, Noun
from scenetale_core.scene import Scene
from scenetale_models.manifest import read_manifest


class Decoder:
    """Its methods raise OptionError for an unknown style, and ScenetaleError for a scene that `check` refuses."""

    def __init__(self, settings: ModelSettings = ModelSettings()) -> None:
        self.manifest = read_manifest(settings)
        self.version = self.manifest.decoder

    def check(self, scene: Scene) -> None:
        """Raises ScenetaleError for a scene from another encoder, or with damaged features."""

    def tell(self, scenes: Sequence[Scene], telling: Telling = Telling()) -> list[Caption]:
        self.manifest.check(telling)
        return [
            Caption(
                caption="A blank picture."
                if s.kind == "blank"
                else f"A man riding a horse, {telling.style} {telling.objects:g} {s.embedding[:2].hex()}.",
                confidence=0.6,
                nouns=[Noun(word="man", start=2, end=5, object=0)],
            )
            for s in scenes
        ]

    def tell_stories(
        self,
        albums: Sequence[Sequence[Scene]],
        telling: Telling = Telling(),
        names: Sequence[str] | None = None,
    ) -> list[tuple[str, list[str]]]:
        """For each album (its chosen scenes, in order; any number from 1), a title and one sentence a scene.

        `names` are the albums' folder names ("" for none): they may license an occasion, and shape the title.
        """
        self.manifest.check(telling)
        return [
            ("A Day at the Beach", [f"We saw horse {i}." for i in range(len(a))]) for a in albums
        ]
