"""What the shipped models say."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from fixtures.pictures import sample
from scenetale.evaluating import evaluate, read_set
from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings, Telling
from scenetale_models.decoder.decoder import Decoder
from scenetale_models.manifest import SHIPPED, read_manifest
from scenetale_models.wordlists import INSULTS, PEOPLE, RELATIVES

SENTENCE = r"[A-Z][A-Za-z ,']+[A-Za-z]\."
STYLES = read_manifest().styles


def words(text):
    return re.findall("[a-z]+", text.lower())


@pytest.fixture(scope="module")
def records(captioner, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for name in ("astronaut", "camera", "chelsea", "coffee", "page", "rocket"):
        sample(name).save(folder / f"{name}.png")
    noise = np.random.default_rng(0).integers(0, 12, (900, 1200, 3), np.uint8)
    Image.fromarray(noise).save(folder / "pocket.png")
    return {record.uri.rpartition("/")[2][:-4]: record for record in captioner.caption(folder)}


@pytest.fixture(scope="module")
def scenes(records):
    return [record.scene for record in records.values() if record.scene.kind == "photo"]


@pytest.fixture(scope="module")
def decoder():
    return Decoder()


def test_the_weights_fit_their_budget():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 40e6


def test_photos_are_called_what_they_are(records):
    expected = {"camera": "man", "chelsea": "cat", "coffee": "coffee"}
    for name, word in (expected | {"page": "document", "pocket": "blank"}).items():
        assert word in words(records[name].caption)
    assert PEOPLE.intersection(words(records["astronaut"].caption))
    for name in ("chelsea", "coffee", "rocket"):
        assert PEOPLE.isdisjoint(words(records[name].caption))


def test_a_noun_leads_to_its_box(records):
    cat = records["chelsea"]
    [noun] = [noun for noun in cat.nouns if noun.word == "cat"]
    assert cat.caption[noun.start : noun.end] == "cat"
    assert cat.objects[noun.object].label == "cat" and cat.objects[noun.object].box


def test_a_caption_does_not_depend_on_its_batch(decoder, scenes):
    assert decoder.tell(scenes) == [decoder.tell([scene])[0] for scene in scenes]


@pytest.mark.parametrize("factor", ["objects", "attributes"])
def test_a_length_factor_adds_words(decoder, scenes, factor):
    short, long = (
        sum(len(words(told.caption)) for told in decoder.tell(scenes, Telling(**{factor: value})))
        for value in (-1, 1)
    )
    assert long >= short + len(scenes)


@settings(max_examples=12)
@given(st.sampled_from(STYLES), st.floats(-2, 2), st.floats(-2, 2))
def test_every_telling_gives_whole_and_kind_sentences(decoder, scenes, style, objects, attributes):
    telling = Telling(style=style, objects=objects, attributes=attributes)
    [(title, story)] = decoder.tell_stories([scenes], telling)
    assert title and len(set(story)) == len(scenes)
    for texts in (story, [told.caption for told in decoder.tell(scenes, telling)]):
        assert all(re.fullmatch(SENTENCE, text) for text in texts), texts
        assert RELATIVES.isdisjoint(words(" ".join(texts)))
        assert INSULTS.isdisjoint(words(f"{texts[0]} {texts[1]}"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"encoder": "other"}, "encode the picture again"),
        ({"regions": b"abc"}, "damaged"),
        ({"embedding": b"\xff" * 1536}, "damaged"),
    ],
)
def test_a_foreign_or_damaged_scene_is_refused(decoder, scenes, change, cause):
    with pytest.raises(ScenetaleError, match=cause):
        decoder.tell([scenes[0].model_copy(update=change)])


@pytest.mark.shared
def test_a_screenshot_is_called_one_and_no_photo_is(captioner, shared_data):
    kinds = {
        r.uri.rpartition("/")[2]: r.scene.kind for r in captioner.caption(shared_data / "albums")
    }
    assert {name: kind for name, kind in kinds.items() if kind != "photo"} == {
        "Screenshot 2019-05-21 at 10.45.52.png": "screenshot",
        "page.png": "document",
    }


@pytest.mark.shared
@pytest.mark.parametrize(
    ("name", "floors"),
    [
        ("flickr8k", {"cider": 51.5, "right_words": 3.9, "precision": 0.55}),
        ("vcoco", {"pairs": 0.35, "triples": 0.2}),
        ("vist", {"grounded": 0.7, "narrative": 0.7}),
    ],
)
def test_quality_holds(name, floors, shared_data):
    figures = evaluate(
        read_set(shared_data / "eval" / name, None), None, Telling(), ModelSettings()
    )
    assert all(figures[measure] >= floor for measure, floor in floors.items()), figures
