"""Runs the models on a set of labelled media, and measures what they say."""

from pathlib import Path

from scenetale.captioner import Captioner
from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.records import Record
from scenetale_models.evaluation.captions import measure_captions
from scenetale_models.evaluation.relations import measure_relations
from scenetale_models.evaluation.stories import measure_stories
from scenetale_models.training.corpus import read_coco, read_lines


def read_set(labels: Path, images: Path | None) -> list[dict]:
    """Rows with whole paths, from a folder's index.jsonl or from a file in COCO's format."""
    rows: list[dict]
    if labels.is_file():
        if not images:
            raise ScenetaleError("a file in COCO's format needs --images")
        rows = [{"file": str(s.file), "captions": s.captions} for s in read_coco(labels, images)]
    else:
        rows, folder = read_lines(labels / "index.jsonl"), images or labels
        for row in rows:
            if "files" in row:
                row["files"] = [str(folder / name) for name in row["files"]]
            elif "file" in row and row.keys() & {"captions", "relations"}:
                row["file"] = str(folder / row["file"])
            else:
                raise ScenetaleError(f"{labels}: a row has no file with captions or relations")
    if not rows:
        raise ScenetaleError(f"{labels} lists nothing")
    return rows


def evaluate(
    rows: list[dict], results: Path | None, telling: Telling, settings: ModelSettings
) -> dict[str, float]:
    """With `results`, scores those records, matched by file name, and runs no model."""
    if "files" in rows[0]:
        if results:
            raise ScenetaleError("--results scores captions and relations, not stories")
        captioner, told = Captioner(**dict(settings)), {}
        for album in dict.fromkeys(tuple(row["files"]) for row in rows):
            [story] = captioner.stories(album, order="given", **dict(telling))
            if len(story.sentences) < len(set(album)):
                raise ScenetaleError(f"not every photo of the album of {album[0]} could be read")
            told[album] = [sentence.text for sentence in story.sentences]
        return measure_stories(rows, told)
    if results:
        named = {Path(line["uri"]).name: Record(**line) for line in read_lines(results)}
        records = [named.get(Path(row["file"]).name, Record(uri="")) for row in rows]
    else:
        records = Captioner(**dict(settings)).caption(
            [row["file"] for row in rows], **dict(telling)
        )
        if failed := [record for record in records if record.error]:
            raise ScenetaleError(
                f"{len(failed)} files failed, such as {failed[0].uri}: {failed[0].error}"
            )
    if "relations" in rows[0]:
        return measure_relations(rows, records)
    return measure_captions(rows, [record.caption or "" for record in records])
