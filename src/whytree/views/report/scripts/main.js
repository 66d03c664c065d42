// Routing. The address's fragment names the view, so that Back and links work.

const ROUTES = new Map(
  Object.entries({
    overview: { draw: overview, beside: "summary" },
    images: { draw: galleryView },
    image: { draw: imageView, tab: "images", among: images.names },
    mistakes: { draw: mistakesView },
    concepts: { draw: conceptsView },
    concept: { draw: conceptView, tab: "concepts", among: model.concepts },
    class: { draw: classView, tab: "overview", among: model.classes },
    about: { draw: () => [], beside: "card" },
  }),
);

/** Lists keep their pages and scroll position, so that Back returns to the same spot. */
const visited = new Map();
let current = null;

function requestedRoute() {
  const [name, argument] = location.hash.slice(1).split("/");
  const route = ROUTES.get(name);
  const index = /^\d+$/.test(argument) ? Number(argument) : -1;
  if (!route || (route.among && !(index in route.among))) {
    return { ...ROUTES.get("overview"), name: "overview" };
  }
  return { ...route, name, index };
}

function display(content, { name, tab = name, beside }) {
  for (const id of ["summary", "card"]) byId(id).hidden = id !== beside;
  for (const link of document.querySelectorAll(".masthead nav a")) {
    link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  }
  fill(byId("view"), content);
  showStrikes();
}

function showRoute() {
  const route = requestedRoute();
  if (current) current.scroll = scrollY;
  current = visited.get(route.name) ?? { content: route.draw(route.index), scroll: 0 };
  if (!route.among) visited.set(route.name, current);
  byId("search").value = "";
  display(current.content, route);
  scrollTo(0, current.scroll);
}

function navigate() {
  keepingFocus(showRoute, () => document.querySelector("main > :not([hidden]) h1"));
}

function showSearch() {
  const query = byId("search").value.trim();
  if (!query) return byId("search").value || showRoute();
  current = null;
  display(searchView(query), { name: "search" });
}

/** A link to the view that a search is covering changes no address, yet must lead back to it. */
function leaveSearch(event) {
  if (!current && event.target.closest("a")?.hash === location.hash) navigate();
}

history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
addEventListener("click", leaveSearch);
byId("search").addEventListener("input", showSearch);
showRoute();
document.body.dataset.ready = true;
