"""Clips' captions and rates: ours, ours of the middle frame alone, and the peer's.

With --joined, also makes a 720p, 30 fps H.264 file of the clips if need be, and times that.
"""

import argparse
import time
from pathlib import Path

import av
from PIL import Image

from scenetale import Captioner
from scenetale.evaluating import read_set
from scenetale_core.pixels import MOST_KEYFRAMES, to_pixels
from scenetale_models.decoder.decoder import Decoder
from scenetale_models.encoder.encoder import Encoder
from scenetale_models.evaluation.captions import measure_captions
from scenetale_models.vlm import BATCH, HubVlm

PROMPT = "These are frames of a video. Provide a one-sentence caption for the video."


def spread_frames(path, count) -> list[Image.Image]:
    with av.open(path) as clip:
        frames = list(clip.decode(video=0))
    return [frames[int((i + 0.5) * len(frames) / count)].to_image() for i in range(count)]


def by_middle_frame(files):
    scenes = Encoder().perceive([to_pixels(spread_frames(file, 1)[0]) for file in files])
    return [told.caption for told in Decoder().tell(scenes)]


def by_peer(peer, files):
    step = BATCH // 2
    batches = (files[start : start + step] for start in range(0, len(files), step))
    groups = ([spread_frames(file, MOST_KEYFRAMES) for file in batch] for batch in batches)
    return [text or "" for group in groups for text in peer.generate(group, PROMPT)]


def join(files, target, seconds):
    with av.open(target, "w") as video:
        stream = video.add_stream("libx264", 30, {"preset": "veryfast"}, width=1280, height=720)
        shown, clock = 0, 0.0
        for file in files:
            with av.open(file) as clip:
                for frame in clip.decode(video=0):
                    clock += 1 / clip.streams.video[0].average_rate
                    large = frame.reformat(1280, 720, "yuv420p").to_ndarray()
                    while shown < 30 * clock:
                        video.mux(stream.encode(av.VideoFrame.from_ndarray(large, "yuv420p")))
                        shown += 1
            if clock >= seconds:
                break
        video.mux(stream.encode())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder with index.jsonl")
    parser.add_argument("clips", type=Path, help="the folder of its clips")
    parser.add_argument("--peer", action="store_true")
    parser.add_argument("--joined", type=Path, help="where the long video is kept")
    arguments = parser.parse_args()
    rows, captioner = read_set(arguments.set, arguments.clips), Captioner()
    files = [row["file"] for row in rows]
    captioner.caption(files[0])
    ways = {"scenetale": lambda: [record.caption for record in captioner.caption(files)]}
    ways["middle frame"] = lambda: by_middle_frame(files)
    if arguments.peer:
        peer = HubVlm()
        by_peer(peer, files[:1])
        ways["peer"] = lambda: by_peer(peer, files)
    for name, caption in ways.items():
        started, said = time.perf_counter(), caption()
        rate = len(files) / (time.perf_counter() - started)
        print(f"{name}: {rate:.2f} clips/s, {measure_captions(rows, said)}; {said[0]}", flush=True)
    if arguments.joined:
        if not arguments.joined.exists():
            join(files, arguments.joined, seconds=240)
        started, [record] = time.perf_counter(), captioner.caption(arguments.joined)
        length, taken = record.segments[-1].end, time.perf_counter() - started
        print(
            f"{length:.0f} s in {len(record.segments)} segments: {length / taken:.1f} x real time"
        )


if __name__ == "__main__":
    main()
