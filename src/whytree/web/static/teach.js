// The page of `whytree teach`: it waits for the first fit, then joins its screens to the report's.

import { startActions } from "./actions.js";
import { app, isStruck, loadViews, onState, pictureAddress, poll } from "./app.js";
import { get } from "./client.js";
import {
  answerActions,
  denialButton,
  labelControl,
  newSign,
  renameButton,
  rewordButton,
  strikeButton,
} from "./corrections.js";
import { coveredDetails, pictureTools } from "./covering.js";
import { catchUpGrid, catchUpOnAnswers, redrawGrid, showRefusal } from "./grid.js";
import { redrawLive } from "./live.js";
import { isAsking, showUndoing, workspaces } from "./navigation.js";
import { offerPhotos } from "./photo.js";
import { progressView } from "./progress.js";
import { questionsView } from "./questions.js";
import { followRewordings, restoreRound } from "./round.js";
import { saveView } from "./save.js";
import { signView } from "./sign.js";
import { signsView } from "./signs.js";
import { showStatusBar, workInWords } from "./status.js";
import { host, model } from "./views/data.js";
import { button, byId, el, fill } from "./views/dom.js";
import { slug } from "./views/links.js";
import { currentRoute, refresh, routes, startRouter } from "./views/router.js";
import { heading } from "./views/widgets.js";

function waitingView({ work, failure }) {
  if (failure)
    return [
      heading("The model could not be made"),
      el("p.notice.wrong", { role: "alert" }, failure),
    ];
  const lead =
    "whytree is making a first model from your pictures. Then it will show you what it found in them. This is quicker the next time.";
  const bar = { max: work.total || null, value: work.total ? work.done : null };
  return [
    heading("Getting ready", lead),
    el("progress", { ...bar, "aria-label": "Progress" }),
    el("p.remark", workInWords(work)),
  ];
}

function firstFit() {
  return new Promise((resolve) => {
    onState(() => {
      if (app.figures) resolve();
      else if (!app.setting) fill(byId("view"), el("div.waiting", waitingView(app.state)));
    });
    poll();
  });
}

/** A refit may come between the views' data and a picture's details, which must be of one model. */
async function current(ask) {
  for (;;) {
    const details = await ask();
    if (details.model !== model.fingerprint) await loadViews(true);
    if (details.model === model.fingerprint) return details;
  }
}

let shownVersion = null;

function followChanges() {
  for (const [old, words] of followRewordings()) {
    if (workspaces.has(old)) workspaces.set(words, workspaces.get(old));
    if (location.hash === `#concept/${slug(old)}`) location.replace(`#concept/${slug(words)}`);
    if (isAsking()) refresh().then(() => redrawGrid());
  }
  redrawLive();
  if (currentRoute()?.load && shownVersion !== app.state.version) refresh();
  shownVersion = app.state.version;
}

await firstFit();
app.setting = await get("api/setting");
shownVersion = app.state.version;
const teachClass = (name) => newSign({ label: model.classes.indexOf(name) });
const pointAt = (picture) => (place) => newSign({ picture, place });
Object.assign(host, {
  title: document.title,
  picture: (image, large) => pictureAddress(image, large ? { large } : {}),
  details: (image) =>
    coveredDetails(image, (query) => current(() => get(`api/details/${image}?${query}`))),
  pictureTools: (stage, subject) =>
    pictureTools(stage, app.setting.learns && subject.image !== null && pointAt(subject.image)),
  reasonActions: denialButton,
  answerActions,
  tileActions: labelControl,
  groupActions: renameButton,
  conceptActions: (concept) => [rewordButton(concept), strikeButton(concept)],
  classActions: (name) =>
    app.setting.learns && button("new sign", "Teach a sign of it", () => teachClass(name)),
  isStruck,
});
offerPhotos(current);
routes.delete("concepts");
// The report's views get their data only when one is opened, so the first screen need not wait.
for (const route of routes.values()) route.load = loadViews;
routes.set("signs", { draw: signsView });
routes.set("questions", { draw: questionsView });
routes.set("progress", { draw: progressView });
routes.set("save", { draw: saveView });
routes.set("concept", { draw: signView, tab: "signs", find: (name) => name || undefined });

restoreRound();
startActions(showUndoing, showRefusal);
await catchUpOnAnswers();
document.querySelectorAll(".masthead [hidden]").forEach((element) => (element.hidden = false));
showStatusBar();
await startRouter("signs");
onState(followChanges);
followChanges();
addEventListener("focus", catchUpGrid);
document.body.dataset.ready = true;
