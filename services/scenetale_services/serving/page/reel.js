// The dropped files in story order. They move by dragging, and by buttons for keys and touch.

import { announce, html } from "./dom.js";

export class Reel {
  items = [];
  tiles = new Map();

  constructor(list, { onSelect, onChange }) {
    Object.assign(this, { list, onSelect, onChange });
  }

  add(items) {
    for (const item of items) {
      this.items.push(item);
      this.tiles.set(item, this.list.appendChild(this.tile(item)));
      this.refresh(item);
    }
  }

  tile(item) {
    const action = (label, sign, onclick) =>
      html("button", { type: "button", "aria-label": `${label}: ${item.name}`, onclick }, sign);
    const step = (by) => (event) => {
      this.move(item, this.items.indexOf(item) + by);
      event.currentTarget.focus();
    };
    const thumb = action("Show", null, () => {
      this.onSelect(item);
      document.querySelector("#studio .stage").scrollIntoView({ block: "nearest" });
    });
    thumb.className = "thumb";
    return html(
      "li",
      {
        class: "tile",
        draggable: "true",
        ondragstart: () => (this.dragged = item),
        ondragend: () => (this.dragged = null),
        ondragover: (event) => this.dragged && event.preventDefault(),
        ondrop: () => this.dragged && this.move(this.dragged, this.items.indexOf(item)),
      },
      thumb,
      html("p", { class: "sentence" }),
      html(
        "div",
        { class: "actions" },
        html("span", { class: "name" }, item.name),
        action("Move earlier", "←", step(-1)),
        action("Move later", "→", step(1)),
        action("Remove", "×", () => this.remove(item)),
      ),
    );
  }

  refresh(item) {
    const tile = this.tiles.get(item);
    if (!tile) return;
    const media = item.video
      ? html("video", { src: item.video, preload: "metadata", tabindex: -1 })
      : item.picture && html("img", { src: item.picture, alt: "", draggable: "false" });
    tile.querySelector(".thumb").replaceChildren(media ?? "");
    tile.classList.toggle("waiting", !item.seen && !item.error);
    tile.classList.toggle("failed", Boolean(item.error));
    if (item.error) tile.querySelector(".sentence").textContent = item.error;
  }

  caption(sentences) {
    for (const [item, tile] of this.tiles) {
      tile.querySelector(".sentence").textContent = item.error ?? sentences.get(item) ?? "";
    }
  }

  mark(current) {
    for (const [item, tile] of this.tiles) tile.ariaCurrent = item === current;
  }

  move(item, place) {
    if (place < 0 || place >= this.items.length) return;
    this.items.splice(this.items.indexOf(item), 1);
    this.items.splice(place, 0, item);
    this.list.insertBefore(this.tiles.get(item), this.tiles.get(this.items[place + 1]) ?? null);
    announce(`${item.name} is now number ${place + 1} of ${this.items.length}.`);
    this.onChange();
  }

  remove(item) {
    const place = this.items.indexOf(item);
    this.items.splice(place, 1);
    this.tiles.get(item).remove();
    this.tiles.delete(item);
    URL.revokeObjectURL(item.video ?? item.picture);
    this.onChange();
    const next = this.tiles.get(this.items[place] ?? this.items.at(-1));
    (next?.querySelector(".thumb") ?? document.querySelector("[data-pick]")).focus();
  }
}
