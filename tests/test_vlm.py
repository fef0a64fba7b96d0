import base64
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import Base

from fixtures.pictures import quarters, sample, saved, seen
from scenetale import Captioner, ScenetaleError
from scenetale_core.options import Telling
from scenetale_core.records import Noun, Record
from scenetale_core.second_opinion import SecondOpinion
from scenetale_models.vlm import Reviewer
from scenetale_models.vlm_reply import to_sentence


def completion(content, finish_reason="stop"):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return json.dumps({"choices": [choice]})


class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        if self.server.status:
            self.send_response(self.server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(self.server.reply.encode())


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Chat) as server:
        server.requests, server.status = [], 200
        server.reply = completion("Sure! **Caption:** A brown dog asleep\n\nAnything else?")
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def ours(uri="a.jpg", confidence=0.3, **fields):
    nouns = [Noun(word="dog", start=2, end=5, object=0)]
    return seen(uri, caption="A dog.", confidence=confidence, nouns=nouns, **fields)


def reviewer(server, **options):
    return Reviewer(SecondOpinion(vlm="llava", vlm_url=server.url, **options))


def read(uri):
    exif = Image.Exif()
    exif.update({Base.Orientation: 6, Base.Artist: "Anna"})
    return saved(quarters((1536, 1024)), exif=exif)


def test_a_server_gets_an_upright_photo_without_metadata(server, monkeypatch):
    monkeypatch.setenv("SCENETALE_VLM_KEY", "secret")
    [record] = reviewer(server).review([ours()], read, Telling(style="romantic"))
    assert (record.caption, record.written_by) == ("A brown dog asleep.", "llava")
    assert record.nouns == [Noun(word="dog", start=8, end=11, object=0)]
    [(path, key, body)] = server.requests
    assert (path, key, body["model"]) == ("/v1/chat/completions", "Bearer secret", "llava")
    picture, prompt = body["messages"][0]["content"]
    image = Image.open(io.BytesIO(base64.b64decode(picture["image_url"]["url"].split(",")[1])))
    assert image.size == (512, 768) and not image.getexif()
    assert "romantic" in prompt["text"]


def test_a_local_server_is_not_reached_through_a_proxy(server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", "example")
    reviewer(server).review([ours()], read)
    assert [path for path, *_ in server.requests] == ["/v1/chat/completions"]


def test_only_doubted_photos_are_read_and_sent(server):
    kept = [ours(confidence=0.5), ours(kind="blank"), ours(confidence=None), Record(uri="bad")]
    opened = []
    *same, changed = reviewer(server, vlm_below=0.5).review(
        [*kept, ours("doubted.jpg")], lambda uri: opened.append(uri) or read(uri)
    )
    assert (same, changed.written_by, opened) == (kept, "llava", ["doubted.jpg"])


def test_it_is_off_by_default():
    assert Reviewer(SecondOpinion()).review([ours()], pytest.fail) == [ours()]


@pytest.mark.parametrize(
    ("status", "reply", "warning"),
    [
        (404, "", "answered 404"),
        (307, "", "answered 307"),
        (200, "<html>", "other than a chat completion"),
        (200, '{"choices": []}', "other than a chat completion"),
        (200, completion(None), ""),
        (200, completion("A dog on a", "length"), ""),
        (None, "", "does not answer"),
    ],
)
def test_a_failure_keeps_our_caption(server, status, reply, warning, caplog):
    server.status, server.reply = status, reply
    assert reviewer(server).review([ours()], read) == [ours()]
    assert len(server.requests) == 1
    assert warning in caplog.text


def test_a_dead_server_is_left_alone_for_a_while(server):
    server.status, patient = None, reviewer(server)
    for _ in range(3):
        patient.review([ours()], read)
    assert len(server.requests) == 1


def test_a_file_that_has_gone_costs_no_other_its_review(server):
    records = reviewer(server).review([ours("gone"), ours()], {"gone": b"", "a.jpg": read("")}.get)
    assert [record.caption for record in records] == ["A dog.", "A brown dog asleep."]


def test_the_captioner_asks_the_server(server, captioner, tmp_path, monkeypatch):
    sample("coffee").save(tmp_path / "a.jpg")
    asking = Captioner(vlm="llava", vlm_url=f"{server.url}/v1/")
    asking._encoder, asking._decoder = captioner._encoder, captioner._decoder
    [record] = asking.caption(tmp_path)
    assert (record.caption, record.written_by) == ("A brown dog asleep.", "llava")


def test_a_model_of_the_hub_rewrites_the_caption():
    name = "HuggingFaceTB/SmolVLM-256M-Instruct"
    [record] = Reviewer(SecondOpinion(vlm=name)).review(
        [ours()], lambda _: saved(sample("chelsea"))
    )
    assert record.written_by == name and "cat" in record.caption


def test_a_model_that_cannot_load_is_an_error(tmp_path):
    with pytest.raises(ScenetaleError, match="vlm: cannot load"):
        Reviewer(SecondOpinion(vlm=str(tmp_path)))


@pytest.mark.parametrize(
    ("reply", "sentence"),
    [
        ("a dog on a beach", "A dog on a beach."),
        ('Here is a one-sentence caption:\n\n> "A dog runs." 🐕 #dogs', "A dog runs."),
        ("## Caption\n- **A dog** runs. It is brown.", "A dog runs."),
        ("<think>Hm. A cat?</think>The image shows a dog.", "A dog."),
        ("In this image we can see a dog\nby St. Paul's.", "A dog by St. Paul's."),
        ('A U.S. Navy ship named "Hope."', 'A U.S. Navy ship named "Hope."'),
        ("I'm sorry, but I can't help with that.", None),
        ("A dog dog dog dog.", None),
        ("Caption:", None),
        ("", None),
    ],
)
def test_replies_become_one_plain_sentence(reply, sentence):
    assert to_sentence(reply) == sentence


@given(st.lists(st.sampled_from(["a dog", "Runs", ". ", "\n", "**", '"', " "]) | st.text()))
def test_any_reply_gives_a_clean_line_or_nothing(parts):
    if (sentence := to_sentence("".join(parts))) is not None:
        assert sentence.isprintable() and "*" not in sentence
        assert sentence.rstrip('"\u201d')[-1] in ".!?"
