// The offline report: its pictures and scores are in the page, and a strike becomes a command.

import { completeCard } from "./card.js";
import { data, host, images, load } from "./data.js";
import { byId } from "./dom.js";
import { routes, startRouter } from "./router.js";
import { isStruck, restoreStrikes, strikeButton } from "./strikes.js";

await load(byId("data").textContent);

/** What `photo_details` gives for one image, taken from the page's tables. */
function detailsInPage(image) {
  const { low, step, levels } = data.scores;
  const scores = Array.from(low, (base, i) => base + step[i] * levels[image * low.length + i]);
  return { ...images[image], scores, locations: data.locations[image] };
}

Object.assign(host, {
  title: document.title,
  picture: data.pictures && ((image) => data.pictures[image]),
  details: detailsInPage,
  reasonActions: (concept) => strikeButton(concept),
  conceptActions: strikeButton,
  isStruck,
});

const card = byId("model-card");
completeCard(card);
routes.set("card", { draw: () => card });
restoreStrikes();
await startRouter("card");
document.body.dataset.ready = true;
