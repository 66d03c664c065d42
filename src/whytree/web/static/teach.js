// The page of `whytree teach`: it waits for the first fit, then joins its screens to the report's.

import { app, loadViews, onState, pictureAddress, poll, say, showStatusBar } from "./app.js";
import { get } from "./client.js";
import {
  conceptActions,
  denialControls,
  isStruck,
  renameButton,
  setSubject,
} from "./corrections.js";
import { catchUpOnAnswers, redrawGrid, showRefusal } from "./grid.js";
import { inTurn, startHistory } from "./history.js";
import { lessonView } from "./lesson.js";
import { isTeaching, showUndoing } from "./navigation.js";
import { offerPhotos } from "./photo.js";
import { progressView, redrawLiveSections } from "./progress.js";
import { followRewordings, startCourse } from "./round.js";
import { saveView } from "./save.js";
import { host, model } from "./views/data.js";
import { el, fill, thousands } from "./views/dom.js";
import { heading, slug } from "./views/parts.js";
import { decoded, refresh, routes, startRouter } from "./views/router.js";

const STAGES = {
  "Encoding images": "Looking at the pictures",
  "Encoding phrases": "Reading the concepts",
  "Measuring on held-out images": "Measuring its accuracy",
};

function waitingView({ work: { stage, done, total }, failure }) {
  if (failure)
    return [
      heading("The model could not be made"),
      el("p.notice.wrong", { role: "alert" }, failure),
    ];
  const lead =
    "whytree is making a first model from your pictures. Then it will ask you about them. This is quicker the next time.";
  const count = total ? `: ${thousands(done)} of ${thousands(total)}` : "…";
  return [
    heading("Getting ready", lead),
    el("progress", { max: total || null, value: total ? done : null, "aria-label": "Progress" }),
    el("p.remark", {}, STAGES[stage] ?? stage, count),
  ];
}

function firstFit() {
  return new Promise((resolve) => {
    onState(() => {
      if (app.state.version) resolve();
      else if (!app.setting)
        fill(document.getElementById("view"), el("div.waiting", {}, waitingView(app.state)));
    });
    poll();
  });
}

/** A refit may come between the views' data and a picture's details, which must be of one model. */
async function catchUp(details) {
  if (details.model !== model.fingerprint) await loadViews(true);
}

async function detailsOf(image) {
  const view = document.getElementById("view");
  view.ariaBusy = true; // Its heat maps take a pass through the encoder.
  try {
    for (;;) {
      const details = await get(`api/details/${app.setting.firstShown + image}`);
      await catchUp(details);
      if (details.model === model.fingerprint) return setSubject(details);
    }
  } finally {
    view.ariaBusy = null;
  }
}

const OWN_SCREENS = { teach: lessonView, progress: progressView, save: saveView };
const showsViews = () => !isTeaching() && !(location.hash.slice(1) in OWN_SCREENS);

/** A correction or a refit may take away the concept, group or mix-up that is on show. */
function addressThatExists() {
  const [name, text] = location.hash.slice(1).split("/");
  const { find, tab } = routes.get(name) ?? {};
  const old = decoded(text ?? "");
  if (!find || find(old) !== undefined) return null;
  const words = new Map(app.state.rewordings).get(old);
  if (words && find(words) !== undefined) return `#${name}/${slug(words)}`;
  if (name === "concept") say(`The model no longer uses “${old}”.`);
  return `#${tab}`;
}

async function followModel() {
  if (!showsViews()) return;
  const hadOlder = await loadViews();
  const address = addressThatExists();
  if (address) location.replace(address);
  else if (hadOlder) await refresh();
}

await firstFit();
app.setting = await get("api/setting");
Object.assign(host, {
  title: document.title,
  picture: (image, large) => pictureAddress(app.setting.firstShown + image, large),
  details: detailsOf,
  reasonActions: denialControls,
  groupActions: renameButton,
  conceptActions,
  isStruck,
});
Object.entries(OWN_SCREENS).forEach(([name, draw]) => routes.set(name, { draw }));
offerPhotos(catchUp);
startCourse();
startHistory(showUndoing, showRefusal);
await Promise.all([loadViews(), catchUpOnAnswers()]);
document.querySelectorAll(".masthead [hidden]").forEach((element) => (element.hidden = false));
showStatusBar();
await startRouter("teach");
await followModel();

onState(() => followRewordings() && isTeaching() && refresh().then(() => redrawGrid()));
onState(redrawLiveSections);
onState(followModel);
addEventListener("hashchange", followModel);
addEventListener("focus", async () => {
  await inTurn(catchUpOnAnswers).catch(() => {}); // The bar says when the server is gone.
  redrawGrid(undefined, { scroll: false });
});
document.body.dataset.ready = true;
