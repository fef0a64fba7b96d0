// One file: the picture with its boxes or the clip with its timed captions, its caption, its graph.

import { clock, html, ofObject } from "./dom.js";
import { drawGraph } from "./graph.js";

export class Viewer {
  // `controls` go between the caption and the graph.
  constructor(...controls) {
    this.stage = html("div", { class: "stage" });
    this.segments = html("ol", { class: "segments", "aria-label": "Timed captions" });
    this.name = html("p", { class: "label name" });
    this.caption = html("p", { class: "caption", "aria-live": "polite" });
    this.graph = html("div", { class: "graph" });
    this.graphCard = html(
      "section",
      { class: "card" },
      html("h2", { class: "label" }, "Scene graph"),
      this.graph,
    );
    const light = (event) => this.light(event.target.closest("[data-object]")?.dataset.object);
    this.element = html(
      "div",
      { class: "viewer", onpointerover: light, onfocusin: light, onpointerleave: light },
      html("div", { class: "seen" }, this.stage, this.segments),
      html("div", { class: "told" }, html("div", {}, this.name, this.caption), controls, this.graphCard),
    );
  }

  // `video` is the URL of a clip to play; `picture`, of the photo or the clip's poster.
  show({ name, picture, video, start, record, error }) {
    this.name.textContent = name;
    this.place(picture, video, start, name);
    this.caption.classList.toggle("problem", Boolean(error));
    this.caption.classList.toggle("waiting", !error && !record);
    this.caption.replaceChildren(...(record ? marked(record) : [error ?? "Looking…"]));
    this.graphCard.hidden = !record;
    this.graph.replaceChildren(...(record ? drawGraph(record) : []));
    this.boxes.replaceChildren(...(record && !video ? boxes(record) : []));
    this.time(video ? (record?.segments ?? []) : []);
  }

  place(picture, video, start, name) {
    if (this.boxes && this.source === (video ?? picture)) return;
    this.source = video ?? picture;
    this.boxes = html("div", { class: "boxes" });
    this.player = this.track = null;
    const frame = html("div", { class: "frame" });
    const fit = (width, height) => height && frame.style.setProperty("--aspect", width / height);
    if (video) {
      const unplayable = html("p", {}, "This browser cannot play the clip. Its captions are below.");
      this.player = html("video", {
        src: start ? `${video}#t=${start}` : video,
        poster: start ? null : picture,
        controls: "",
        playsinline: "",
        "aria-label": name,
        onloadedmetadata: ({ target }) => fit(target.videoWidth, target.videoHeight),
        ontimeupdate: () => this.follow(),
        onerror: (event) => event.target.replaceWith(unplayable),
      });
      this.track = this.player.addTextTrack("captions", "Captions", "en");
      this.track.mode = "showing";
    }
    const onload = ({ target }) => fit(target.naturalWidth, target.naturalHeight);
    const still = () => (picture ? html("img", { src: picture, alt: name, onload }) : "");
    frame.append(this.player ?? still(), this.boxes);
    this.stage.replaceChildren(frame);
  }

  time(segments) {
    for (const cue of [...(this.track?.cues ?? [])]) this.track.removeCue(cue);
    this.timed = segments;
    this.segments.replaceChildren(
      ...segments.map(({ start, end, caption }) => {
        const text = caption.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
        this.track.addCue(new VTTCue(start, end, text));
        const onclick = () => (this.player.currentTime = start + 0.01);
        const when = html("time", {}, clock(start));
        return html("li", {}, html("button", { type: "button", onclick }, when, caption));
      }),
    );
    this.follow();
  }

  follow() {
    const now = this.timed.findLastIndex(({ start }) => start <= this.player.currentTime);
    [...this.segments.children].forEach((row, index) => (row.ariaCurrent = index === now));
  }

  light(object) {
    this.element.classList.toggle("lit", object !== undefined);
    for (const part of this.element.querySelectorAll("[data-object]")) {
      part.classList.toggle("lit", part.dataset.object === object);
    }
  }
}

function marked({ caption, nouns }) {
  const letters = [...caption]; // the server counts code points
  const parts = [];
  let done = 0;
  for (const { start, end, object } of nouns) {
    if (object === null || start < done) continue;
    const word = letters.slice(start, end).join("");
    parts.push(letters.slice(done, start).join(""));
    parts.push(html("span", { ...ofObject(object, "noun"), tabindex: 0 }, word));
    done = end;
  }
  return [...parts, letters.slice(done).join("")];
}

function boxes({ objects, nouns }) {
  return objects.flatMap(({ box, label }, index) => {
    if (!box) return [];
    const [left, top, right, bottom] = box.map((share) => 100 * share);
    const noun = nouns.find(({ object }) => object === index);
    const style = {
      left: `${left}%`,
      top: `${top}%`,
      width: `${right - left}%`,
      height: `${bottom - top}%`,
      zIndex: Math.round(10000 - (right - left) * (bottom - top)), // small boxes stay reachable
    };
    const kind = ["box", noun ? "named" : "", left > 75 ? "far-right" : ""].join(" ");
    return html("div", { ...ofObject(index, kind), style }, html("span", {}, noun?.word ?? label));
  });
}
