// The offline report: its pictures and scores are in the page, and a strike becomes a command.

import { completeCard } from "./card.js";
import { data, host, images, load } from "./data.js";
import { byId } from "./dom.js";
import { routes, startRouter } from "./router.js";
import { isStruck, restoreStrikes, strikeButton, strikeButtons } from "./strikes.js";

await load(byId("data").textContent);

/** What `data.image_data` gives for one image, taken from the page's tables. */
function detailsInPage(image) {
  const { low, step, levels } = data.scores;
  return {
    name: images.names[image],
    label: images.labels[image],
    unfamiliar: images.unfamiliar[image] === 1,
    overlap: images.overlap[image],
    handedOver: data.handedOver[image] ?? null,
    scores: Array.from(low, (base, i) => base + step[i] * levels[image * low.length + i]),
    locations: data.locations[image],
  };
}

Object.assign(host, {
  title: document.title,
  picture: data.pictures && ((image) => data.pictures[image]),
  details: detailsInPage,
  reasonActions: strikeButtons,
  conceptActions: (concept) => strikeButton(concept, null),
  isStruck,
});

const card = byId("model-card");
completeCard(card);
routes.set("card", { draw: () => card });
restoreStrikes();
await startRouter("card");
document.body.dataset.ready = true;
