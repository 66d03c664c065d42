// Routing. The address's fragment names the view, so that Back, a reload and links all work.

import { classView, compareView } from "./classes.js";
import { conceptsView, conceptView } from "./concepts.js";
import { allImages, groupNames, host, model } from "./data.js";
import { byId, displayable, el, fill } from "./dom.js";
import { bookmarkOf, controlAt } from "./focus.js";
import { galleryView } from "./gallery.js";
import { imageView } from "./image.js";
import { slug } from "./links.js";
import { enterPlace, memory, place, saveMemory } from "./memory.js";
import { mistakesView } from "./mistakes.js";
import { searchView } from "./search.js";
import { groupView, treeView } from "./tree.js";
import { heading } from "./widgets.js";

/** A route's `find` turns the address's further pieces into what `draw` takes, or into undefined. */
const byName = (names) => (text) => {
  const index = names().findIndex((name) => name.toWellFormed() === text);
  return index < 0 ? undefined : index;
};

const findClass = byName(() => model.classes);

function findPair(...names) {
  const [one, other] = names.map(findClass);
  return one >= 0 && other >= 0 ? [one, other] : undefined;
}

/**
 * Each has `draw`, which may be async. It may name the `tab` that it belongs under, and `load` its
 * data first if that can change.
 */
export const routes = new Map(
  Object.entries({
    tree: { draw: treeView },
    group: { draw: groupView, tab: "tree", find: byName(groupNames) },
    class: { draw: classView, tab: "tree", find: findClass },
    compare: { draw: compareView, tab: "tree", find: findPair },
    images: { draw: galleryView, find: (filter = "") => filter },
    image: { draw: imageView, tab: "images", find: byName(() => allImages.map(String)) },
    mistakes: { draw: mistakesView },
    concepts: { draw: conceptsView },
    concept: { draw: conceptView, tab: "concepts", find: byName(() => model.concepts) },
    search: { draw: searchView, find: (text = "") => text },
  }),
);

let home;
/** Counts the views begun, so that a slow one never covers a later one. */
let visits = 0;

function notFound() {
  const start = el("a", { href: `#${home}` }, "Go to the first page");
  const address = el("span", location.hash);
  return heading("Nothing at this address", "There is no view called ", address, ". ", start);
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // It was typed by hand, with a bare "%".
  }
}

/** The route's name, and the further pieces of the address. */
const addressPieces = () => (location.hash.slice(1) || home).split("/").map(decoded);

export const currentRoute = () => routes.get(addressPieces()[0]);

async function drawRoute() {
  const [[name, ...rest], route] = [addressPieces(), currentRoute()];
  await route?.load?.();
  const argument = route?.find?.(...rest);
  if (route && (route.find ? argument !== undefined : rest.join("") === ""))
    return route.draw(argument);
  if (!route?.load) return notFound();
  location.replace(`#${route.tab ?? name}`); // The new data lacks what was on show.
  return null;
}

function leavePlace() {
  place.scroll = scrollY;
  place.focus = bookmarkOf(document.activeElement);
}

function labelView() {
  const [name, argument = ""] = addressPieces();
  for (const link of document.querySelectorAll(".masthead nav a")) {
    link.ariaCurrent = link.hash === `#${currentRoute()?.tab ?? name}` ? "page" : null;
  }
  const title = byId("view").querySelector("h1");
  const words = title?.dataset.title ?? title?.textContent;
  document.title = displayable(words ? `${words} · ${host.title}` : host.title);
  const [box, query] = [byId("search"), name === "search" ? argument : ""];
  if (box && box.value !== query) box.value = query;
}

/** Draw the address's view. One that the reader returns to gets its scroll and focus back. */
async function showRoute() {
  const [visit, returning] = [++visits, history.state?.visited];
  if (!returning) history.replaceState({ visited: true }, "");
  const [focused, used] = [document.activeElement, bookmarkOf(document.activeElement)];
  enterPlace(location.hash || `#${home}`);
  const content = await drawRoute().catch((error) => {
    console.error(error);
    return heading("This view could not be drawn", error.message);
  });
  if (visit !== visits) return;
  fill(byId("view"), content);
  labelView();
  scrollTo(0, returning ? (place.scroll ?? 0) : 0);
  const remembered = returning && controlAt(place.focus);
  const twin = used && !used.key.startsWith("#") && controlAt(used);
  const title = !focused.isConnected && byId("view").querySelector("h1");
  (remembered || twin || title || null)?.focus({ preventScroll: true });
}

/** Draw the view again after `load`, or go to a new address, remembering where the reader was. */
export function refresh() {
  leavePlace();
  return showRoute();
}

/** A search is one step of the history, however many keys it took. */
function followSearchBox({ target }) {
  const isRefining = addressPieces()[0] === "search";
  if (isRefining) delete memory.places[location.hash];
  history[isRefining ? "replaceState" : "pushState"](null, "", `#search/${slug(target.value)}`);
  refresh();
}

/** Show views in `#view`, beginning with `first`. A `#search` box and a `.masthead` are optional. */
export function startRouter(first) {
  home = first;
  history.scrollRestoration = "manual";
  addEventListener("hashchange", refresh);
  addEventListener("pagehide", () => {
    leavePlace();
    saveMemory();
  });
  document.querySelector("a.skip")?.addEventListener("click", (event) => {
    event.preventDefault(); // Its address would be taken for a view's.
    byId("view").querySelector("h1")?.focus();
  });
  byId("search")?.addEventListener("input", followSearchBox);
  return showRoute();
}
