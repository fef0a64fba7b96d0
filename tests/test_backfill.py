"""The pipeline, on one embedded Ray with the cheap models."""

from dataclasses import replace

import pytest

from fixtures.cheap_models import caption_of
from fixtures.jobs import backfill, captions, job
from scenetale_core.errors import ScenetaleError

pytestmark = pytest.mark.usefixtures("s3_server", "ray_cluster")


def test_a_model_that_cannot_load_ends_the_run_in_its_own_words(library, out, cheap):
    with pytest.raises(ScenetaleError) as failure:
        backfill(library, out, replace(cheap, broken=True))
    assert str(failure.value) == "cannot download the model"
    assert captions(out) == {}


def test_s3_to_s3_with_warm_models(library, s3_server, bucket, cheap):
    source, out = f"s3://{bucket}/my photos", f"s3://{bucket}/table"

    def put(key, number=0):
        s3_server.upload_file(library / f"trip/{number}.png", bucket, key)
        return f"s3://{bucket}/{key}"

    put("my photos/a/1 #+%20?.png", 1)
    with job(source, out, cheap, warm=True, exclude=["private"]) as running:
        assert running.run().captioned == 1
        unwanted = ["elsewhere/0.png", "my photos2/0.png", "my photos/private/0.png"]
        named = [*map(put, unwanted), f"{source}/../elsewhere/0.png", f"{source}/never.png"]
        raw = put("my photos/a/pair.nef", 2)
        assert running.update([*named, raw, raw]).captioned == 1
        assert running.update([raw]).skipped == 1
        s3_server.delete_object(Bucket=bucket, Key="my photos/a/1 #+%20?.png")
        changes = [f"{source}/a/1 #+%20?.png", put("my photos/b/renamed.png", 1)]
        summary = running.update([*changes, put("my photos/a/pair.jpg", 3)])
        assert running.update([raw]).due == 0
    assert (summary.captioned, summary.reused) == (1, 1)
    assert captions(out) == {"b/renamed.png": caption_of(1), "a/pair.jpg": caption_of(3)}
    assert len(cheap.noted("load")) == 1
