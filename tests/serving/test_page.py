import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from fixtures.pictures import sample, saved
from serving.media import ASTRONAUT, BROKEN, CAT, CLIP, MARKUP, ROCKET

PHONE = {"width": 360, "height": 740}


def drop(page, *files):
    page.goto("/#try")
    expect(page.get_by_role("button", name="Choose files")).to_be_visible()
    transfer = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, bytes] of files) {
                transfer.items.add(new File([new Uint8Array(bytes)], name));
            }
            return transfer;
        }""",
        [[name, list(content)] for name, content in files],
    )
    page.dispatch_event("main", "drop", {"dataTransfer": transfer})


def assert_shown(picture):
    expect(picture).to_have_js_property("complete", True)
    assert picture.evaluate("picture => picture.naturalWidth") > 0


def assert_usable(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    found = Axe().run(page)
    assert found.violations_count == 0, found.generate_report()


def test_a_dropped_photo_shows_its_caption_boxes_and_graph(page, server):
    record = server.upload("/v1/captions", ASTRONAUT).json()
    drop(page, ASTRONAUT)
    expect(page.locator(".caption")).to_have_text(record["caption"])
    assert_shown(page.locator(".stage img"))
    boxed = [(n, thing["box"]) for n, thing in enumerate(record["objects"]) if thing["box"]]
    expect(page.locator(".box")).to_have_count(len(boxed))
    place, (left, top, right, bottom) = boxed[0]
    picture = page.locator(".stage img").bounding_box()
    drawn = page.locator(f".box[data-object='{place}']").bounding_box()
    expected = {
        "x": picture["x"] + left * picture["width"],
        "y": picture["y"] + top * picture["height"],
        "width": (right - left) * picture["width"],
        "height": (bottom - top) * picture["height"],
    }
    assert drawn == pytest.approx(expected, abs=2)
    things = page.locator(".graph .thing").all_text_contents()
    assert sorted(things) == sorted(thing["label"] for thing in record["objects"])
    expect(page.locator(".graph .link")).to_have_count(len(record["relations"]))
    assert_usable(page)


def test_keys_alone_choose_a_photo_and_retell_it_without_another_upload(page, server):
    page.on("filechooser", lambda _: None)  # Chromium must be intercepting before the key
    page.goto("/#try")
    expect(page.get_by_role("button", name="Choose files")).to_be_visible()
    page.get_by_role("button", name="Choose files").focus()
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Enter")
    chooser.value.set_files({"name": CAT[0], "mimeType": "image/jpeg", "buffer": CAT[1]})
    expect(page.locator(".caption")).to_have_text(
        server.upload("/v1/captions", CAT).json()["caption"]
    )

    style = server.get("/v1/service").json()["styles"][1]
    wanted = server.upload("/v1/captions", CAT, style=style, objects=2, attributes=-2).json()
    asked = []
    page.on("request", lambda request: asked.append(request))
    page.get_by_role("radio", name="plain").focus()
    with page.expect_response(lambda r: r.request.post_data_json["attributes"] == -2):
        for key in ("ArrowRight", "Tab", "End", "Tab", "Home"):
            page.keyboard.press(key)
    expect(page.locator(".caption")).to_have_text(wanted["caption"])
    assert {request.url for request in asked} == {f"{server.url}/v1/retell"}
    assert {"style": style, "objects": 2}.items() <= asked[-1].post_data_json.items()


def test_reordering_by_key_and_by_drag_retells_the_story(page, server):
    def expect_story(*files):
        story = server.upload("/v1/stories", *files, order="given").json()
        expect(page.locator("#reel .name")).to_have_text([name for name, _ in files])
        expect(page.locator("#reel .sentence")).to_have_text(
            [s["text"] for s in story["sentences"]]
        )
        expect(page.locator("#story-title")).to_have_text(story["title"])

    drop(page, ASTRONAUT, ROCKET, CAT)
    expect_story(ASTRONAUT, ROCKET, CAT)
    page.get_by_label("Move later: astronaut.jpg").focus()
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect_story(ROCKET, CAT, ASTRONAUT)
    page.locator("#reel .name").nth(2).drag_to(page.locator("#reel .name").nth(0))
    expect_story(ASTRONAUT, ROCKET, CAT)
    page.get_by_label("Remove: rocket.jpg").click()
    expect_story(ASTRONAUT, CAT)


def test_a_clip_plays_with_its_timed_captions(page, server):
    captions = [s["caption"] for s in server.upload("/v1/captions", CLIP).json()["segments"]]
    drop(page, CLIP)
    rows, player = page.locator(".segments li"), page.locator(".stage video")
    expect(rows).to_contain_text(captions)
    rows.nth(1).get_by_role("button").click()
    expect(rows.nth(1)).to_have_attribute("aria-current", "true")
    assert (
        player.evaluate("v => v.textTracks[0].activeCues[0].getCueAsHTML().textContent")
        == captions[1]
    )
    player.evaluate("video => video.play()")
    expect(player).to_have_js_property("ended", True)


def test_odd_files_on_a_phone(page):
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark", reduced_motion="reduce")
    drop(page, (MARKUP, saved(sample("chelsea").reduce(3), "TIFF")), BROKEN)
    expect(page.locator("#reel .failed")).to_contain_text("not a photo")
    expect(page.locator(".graph .thing").first).to_be_visible()
    expect(page.locator(".told .name")).to_have_text(MARKUP)
    assert_shown(page.locator(".stage img"))
    assert page.title() == "scenetale"
    assert_usable(page)


def test_the_gallery_leads_from_album_to_story_to_a_correction(page, server, library):
    [story] = server.get("/v1/library/stories", album=f"{library}/photos/Home").json()
    page.goto("/")
    assert_shown(page.locator(".albums img").first)
    assert_usable(page)
    page.get_by_role("link", name=re.compile("^Home")).click()
    expect(page.locator(".stories h2")).to_have_text(story["title"])
    expect(page.locator(".plates .sentence")).to_have_text([s["text"] for s in story["sentences"]])

    page.get_by_title(MARKUP).last.click()
    caption = page.locator("#gallery .caption")
    original = caption.text_content()
    expect(page.locator("#gallery .graph .thing").first).to_be_visible()
    assert_shown(page.locator("#gallery .stage img"))
    page.get_by_label("Correct the caption").fill(written := "<script>alert(1)</script> Zanzibar")
    page.get_by_role("button", name="Save").click()
    expect(caption).to_have_text(written)
    page.reload()
    page.set_viewport_size(PHONE)
    expect(caption).to_have_text(written)
    assert_usable(page)

    page.get_by_role("searchbox").fill("zanzibar")
    page.keyboard.press("Enter")
    expect(page.locator("#shelf .sentence").first).to_have_text(written)
    page.go_back()
    page.get_by_role("button", name="Use the model's").click()
    expect(caption).to_have_text(original)


def test_the_gallery_shows_failures_and_plays_videos(page):
    page.goto("/")
    page.get_by_role("link", name="1 failed").click()
    expect(page.locator(".failures li")).to_contain_text(re.compile("broken.jpg.*not a photo"))
    page.get_by_role("link", name="5 files").click()
    page.get_by_title(CLIP[0]).click()
    expect(page.locator("#gallery .segments li")).to_have_count(2)
    expect(page.locator("#gallery video")).to_have_js_property("videoWidth", 160)


def test_the_api_docs_need_no_other_server(page):
    page.goto("/docs")
    expect(page.get_by_text("/v1/captions").first).to_be_visible()
