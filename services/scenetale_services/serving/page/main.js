import { get } from "./api.js";
import { byId, complain } from "./dom.js";
import { showGallery } from "./gallery.js";
import { startStudio } from "./studio.js";

function route(service) {
  const [place, query] = location.hash.slice(1).split("?");
  const inLibrary = service.library && place !== "try";
  byId("gallery").hidden = !inLibrary;
  byId("studio").hidden = inLibrary;
  byId("to-library").ariaCurrent = inLibrary && "page";
  byId("to-studio").ariaCurrent = !inLibrary && "page";
  for (const player of document.querySelectorAll("video")) player.pause();
  complain(null);
  if (inLibrary) showGallery(place, Object.fromEntries(new URLSearchParams(query))).catch(complain);
}

get("v1/service").then((service) => {
  byId("to-library").hidden = !service.library;
  startStudio(service);
  addEventListener("hashchange", () => route(service));
  route(service);
}, complain);
