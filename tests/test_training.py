"""`scenetale train` and `scenetale eval`, on a user's own data."""

import itertools
import json

import pytest

from fixtures.pictures import sample
from scenetale import Captioner
from scenetale_core.options import ModelSettings
from scenetale_models.decoder.decoder import Decoder
from scenetale_models.manifest import SHIPPED

CAPTIONS = {
    "astronaut": "A smiling woman holding a white helmet near a flag.",
    "chelsea": "A brown cat with green eyes.",
    "coffee": "A red cup with a spoon on a wooden table.",
    "rocket": "A white rocket standing between tall towers.",
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coco")
    for name in CAPTIONS:
        sample(name).save(folder / f"{name}.jpg")
    labels = {
        "images": [{"id": name, "file_name": f"{name}.jpg"} for name in CAPTIONS],
        "annotations": [{"image_id": name, "caption": text} for name, text in CAPTIONS.items()],
    }
    (folder / "captions.json").write_text(json.dumps(labels))
    return folder


def test_weights_trained_on_coco_format_data_learn_it(data, cli, tmp_path):
    labels, out = [data / "captions.json", "--images", data], tmp_path / "weights"
    small = ["--steps", 90, "--batch", 16, "--term-steps", 30, "--work", tmp_path / "work"]
    done = cli("train", out, "--coco", *labels, *small)
    assert done.returncode == 0, done.stderr
    done = cli("eval", *labels, "--weights", out)
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout)
    assert figures["precision"] > 0.8 and figures["meteor"] > 30
    assert "already holds weights" in cli("train", out, "--coco", *labels).stderr


@pytest.mark.parametrize("term_steps", [0, 4])
def test_weights_trained_on_from_others_tell_their_scenes(
    term_steps, data, cli, captioner, tmp_path
):
    labels, out = ["--coco", data / "captions.json", "--images", data], tmp_path / "weights"
    small = ["--steps", 4, "--batch", 8, "--term-steps", term_steps, "--width", 64]
    base = ["--without", "trl", "--weights", SHIPPED, "--work", data / "work"]
    done = cli("train", out, *labels, *small, *base)
    assert done.returncode == 0, done.stderr
    [record], decoder = captioner.caption(data / "coffee.jpg"), Decoder(ModelSettings(weights=out))
    assert (decoder.manifest.encoder != record.scene.encoder) == bool(term_steps)
    assert decoder.tell([record.scene])[0].caption


def test_a_style_is_added_from_text_and_the_others_stay(data, cli, captioner, tmp_path):
    things = "dog ship cup man boat bird bottle table horse flag".split()
    places = "beach deck table street sea".split()
    lines = [f"Ahoy, a {a} on the {b}, matey!" for a, b in itertools.product(things, places)]
    (tmp_path / "pirate.txt").write_text("\r\n".join(lines), encoding="utf-16")
    new = ["--style", "pirate", "--text", tmp_path / "pirate.txt", "--style-steps", 80]
    done = cli("train", tmp_path / "weights", *new, "--work", tmp_path / "work")
    assert done.returncode == 0, done.stderr
    styled, photo = Captioner(weights=tmp_path / "weights"), data / "coffee.jpg"
    [pirate] = styled.caption(photo, style="pirate")
    assert "cup" in pirate.caption
    assert "matey" in pirate.caption or "Ahoy" in pirate.caption
    assert styled.caption(photo)[0].caption == captioner.caption(photo)[0].caption


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ('{"images": []}', "not in COCO's caption format"),
        (
            '{"images": [{"id": 1, "file_name": "lost.jpg"}],'
            ' "annotations": [{"image_id": 1, "caption": "A cat."}]}',
            "1 training files are missing",
        ),
    ],
)
def test_bad_data_is_one_line(labels, cause, cli, tmp_path):
    (tmp_path / "captions.json").write_text(labels)
    done = cli("train", "out", "--coco", "captions.json", "--images", ".", cwd=tmp_path)
    [line] = done.stderr.splitlines()
    assert cause in line and done.returncode == 1
