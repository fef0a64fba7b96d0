// The library's views. Each is a place in the URL's fragment, so Back and bookmarks work.

import { get, send, withQuery } from "./api.js";
import { announce, byId, clock, complain, html } from "./dom.js";
import { Viewer } from "./viewer.js";

const PAGE = 48;
const STORIES_A_PAGE = 3;

const nameOf = (uri) => uri.split("/").at(-1) || uri;
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const heading = (text) => html("h2", {}, text);
const pictureOf = (uri, large) => withQuery("v1/library/thumbnail", { uri, large });

const views = {
  async library() {
    const tile = ({ album, title, files, cover }) =>
      html(
        "a",
        { class: "tile", href: withQuery("#album", { album }) },
        thumb(cover),
        html("span", { class: "title" }, nameOf(album)),
        html("span", { class: "quiet" }, [title, count(files, "file")].filter(Boolean).join(" · ")),
      );
    return [await paged("albums", {}, "tiles albums", tile, "Nothing has been captioned yet.")];
  },

  async album({ album }) {
    const [stories, files] = await Promise.all([
      paged("stories", { album, limit: STORIES_A_PAGE }, "stories", story, null),
      paged("files", { album }, "tiles", fileTile, "The library has no such album."),
    ]);
    const label = (text) => html("h2", { class: "label" }, text);
    return [label(nameOf(album)), stories, label("Every file"), files];
  },

  async files() {
    return [await paged("files", {}, "tiles", fileTile, "Nothing has been captioned yet.")];
  },

  async search(query) {
    return [await paged("search", query, "tiles", fileTile, "Nothing matches.")];
  },

  async failed() {
    const row = ({ uri, error }) => [html("span", {}, uri), html("span", { class: "problem" }, error)];
    return [await paged("files", { failed: true }, "card failures", row, "No file has failed.")];
  },

  async file({ uri, start }) {
    let record = await get("v1/library/file", { uri });
    const text = html("textarea", { id: "correction", rows: 2, maxlength: 2000, required: "" });
    const note = html("span", { class: "quiet" });
    const restore = html("button", { type: "button", onclick: () => save(null) }, "Use the model's");
    const onsubmit = (event) => {
      event.preventDefault();
      save(text.value);
    };
    const viewer = new Viewer(
      html(
        "form",
        { class: "card correction", onsubmit },
        html("label", { class: "label", for: "correction" }, "Correct the caption"),
        text,
        html("div", {}, html("button", { class: "primary" }, "Save"), restore, note),
      ),
    );

    function draw() {
      const video = record.segments.length ? withQuery("v1/library/video", { uri }) : null;
      const name = [nameOf(uri), record.taken_at?.slice(0, 10)].filter(Boolean).join(" · ");
      viewer.show({ name, picture: pictureOf(uri, true), video, start, record });
      text.value = record.caption;
      restore.hidden = record.written_by !== "person";
      note.textContent = restore.hidden ? "" : "Written by a person";
    }

    async function save(caption) {
      try {
        record = await send("v1/library/caption", { uri, caption }, "PUT");
      } catch (error) {
        return complain(error);
      }
      complain(null);
      draw();
      if (caption === null) text.focus();
      announce("Saved.");
    }

    draw();
    return [viewer.element];
  },
};

function thumb(uri, badge) {
  const onerror = (event) => event.target.replaceWith(html("span", { class: "quiet" }, "Not available"));
  const image = html("img", { src: pictureOf(uri), alt: "", loading: "lazy", onerror });
  return html("span", { class: "thumb" }, image, badge && html("span", { class: "badge" }, badge));
}

function fileTile({ uri, caption, segment_caption, kind, start }) {
  const badge = start != null ? `▶ ${clock(start)}` : kind === "clip" && "▶";
  return html(
    "a",
    { class: "tile", href: withQuery("#file", { uri, start }), title: nameOf(uri) },
    thumb(uri, badge),
    html("span", { class: "sentence" }, segment_caption ?? caption),
  );
}

function story({ title, sentences }) {
  const plate = ({ uri, text }) => html("li", {}, fileTile({ uri, caption: text }));
  return [heading(title), html("ol", { class: "tiles plates" }, sentences.map(plate))];
}

// A list that loads a page at a time.
async function paged(route, query, kind, draw, ifEmpty) {
  const limit = query.limit ?? PAGE;
  const list = html("ul", { class: kind });
  const onclick = () => load().then((first) => first?.querySelector("a")?.focus(), complain);
  const more = html("button", { type: "button", class: "more", onclick }, "Show more");

  async function load() {
    more.disabled = true;
    const offset = list.children.length;
    const items = await get(`v1/library/${route}`, { ...query, offset, limit: limit + 1 }).finally(
      () => (more.disabled = false),
    );
    list.append(...items.slice(0, limit).map((item) => html("li", {}, draw(item))));
    more.hidden = items.length <= limit;
    return list.children[offset];
  }

  if (await load()) return html("div", { class: "paged" }, list, more);
  return html("p", { class: "quiet" }, ifEmpty);
}

let visits = 0;

export async function showGallery(place, query) {
  if (!Object.hasOwn(views, place)) place = "library";
  const visit = ++visits;
  for (const field of byId("search").querySelectorAll("input")) {
    if (place !== "file") field.value = query[field.name] ?? "";
  }
  byId("shelf").ariaBusy = true;
  const [totals, parts] = await Promise.all([get("v1/library"), views[place](query)]).finally(
    () => (byId("shelf").ariaBusy = false),
  );
  if (visit !== visits) return;
  const shelf = (to, text) => html("a", { href: `#${to}`, "aria-current": to === place && "page" }, text);
  byId("shelves").replaceChildren(
    shelf("library", count(totals.albums, "album")),
    shelf("files", count(totals.files, "file")),
    shelf("failed", `${totals.failed.toLocaleString("en")} failed`),
  );
  byId("shelf").replaceChildren(...parts);
  if (visit > 1 && place !== "search") byId("shelf").focus({ preventScroll: true });
  if (place === "search") announce("The results are below.");
  scrollTo(0, 0);
}

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  location.hash = withQuery("search", Object.fromEntries(new FormData(event.target)));
});
