// Files are encoded once, on arrival. Every text after that is a retelling of their scenes.

import { coalesced, send, upload } from "./api.js";
import { announce, byId, complain, html } from "./dom.js";
import { Reel } from "./reel.js";
import { Viewer } from "./viewer.js";

const UPLOADS_AT_ONCE = 4;
const MOST_STORY_FILES = 100;
const STORY_PAUSE_MS = 300;

export function startStudio(service) {
  const form = byId("telling");
  const viewer = new Viewer(form);
  const reel = new Reel(byId("reel"), { onSelect: select, onChange: changed });
  const waiting = [];
  let uploading = 0;
  let current = null;
  let storyTimer;

  const telling = () => ({
    style: form.elements.style.value,
    objects: form.elements.objects.valueAsNumber,
    attributes: form.elements.attributes.valueAsNumber,
  });

  const retell = coalesced(async () => {
    const [item, how] = [current, telling()];
    if (!item?.seen || item.toldAs === JSON.stringify(how)) return;
    item.record = await send("v1/retell", { ...item.seen, ...how });
    item.toldAs = JSON.stringify(how);
    complain(null);
    draw();
  }, complain);

  const tellStory = coalesced(async () => {
    const ready = reel.items.filter((item) => item.seen).slice(0, MOST_STORY_FILES);
    const files = ready.map((item, place) => ({ uri: String(place), scene: item.seen.scene }));
    const story = ready.length > 1 ? await send("v1/retell/story", { files, ...telling() }) : null;
    reel.caption(new Map(story?.sentences.map(({ uri, text }) => [ready[uri], text])));
    byId("story-title").textContent = story?.title || "Your files";
    byId("story-hint").textContent = story
      ? "The story: reorder the photos to change it"
      : "Add more photos to read their story";
  }, complain);

  function changed() {
    if (!reel.items.includes(current)) select(reel.items[0] ?? null);
    byId("welcome").hidden = reel.items.length > 0;
    byId("bench").hidden = reel.items.length === 0;
    clearTimeout(storyTimer);
    if (uploading === 0) storyTimer = setTimeout(tellStory, STORY_PAUSE_MS);
  }

  function select(item) {
    current = item;
    reel.mark(item);
    draw();
    retell();
  }

  function draw() {
    viewer.show(current ?? { name: "" });
  }

  function add(files) {
    if (files.length === 0) return;
    location.hash = "try";
    const items = [...files].map((file) => ({ file, name: file.name }));
    waiting.push(...items);
    reel.add(items);
    select(items[0]);
    while (uploading < UPLOADS_AT_ONCE && waiting.length) work();
    changed();
  }

  async function work() {
    uploading += 1;
    while (waiting.length) {
      const item = waiting.shift();
      if (!reel.items.includes(item)) continue;
      await read(item).catch((error) => (item.error = error.message));
      refresh(item);
    }
    uploading -= 1;
    if (uploading === 0) announce("All files have been read.");
    changed();
  }

  async function read(item) {
    if (item.file.size > service.max_upload_mb * 2 ** 20) {
      throw new Error(`The file is larger than ${service.max_upload_mb} MiB.`);
    }
    const url = URL.createObjectURL(item.file);
    const image = html("img", { src: url });
    if (await image.decode().then(() => true, () => false)) {
      item.picture = url;
      refresh(item);
    }
    item.seen = await (await upload("v1/scenes", item.file)).json();
    if (item.seen.segments.length) item.video = url;
    else if (!item.picture) {
      // Few browsers show HEIC, TIFF or RAW.
      URL.revokeObjectURL(url);
      item.picture = URL.createObjectURL(await (await upload("v1/previews", item.file)).blob());
    }
  }

  function refresh(item) {
    reel.refresh(item);
    if (item === current) select(item);
  }

  byId("studio-viewer").append(viewer.element);
  byId("styles").append(
    ...service.styles.map((value) => {
      const checked = value === "plain";
      return html("label", {}, html("input", { type: "radio", name: "style", value, checked }), value);
    }),
  );
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    retell();
    changed();
  });
  listenForFiles(add);
}

function listenForFiles(add) {
  const picker = byId("picker");
  for (const button of document.querySelectorAll("[data-pick]")) {
    button.addEventListener("click", () => picker.click());
  }
  picker.addEventListener("change", () => {
    add(picker.files);
    picker.value = "";
  });
  addEventListener("paste", (event) => add(event.clipboardData.files));
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop") add(event.dataTransfer.files);
    });
  }
}
