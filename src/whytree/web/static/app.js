// What all the screens of `whytree teach` share: the server's state, and the bar at the bottom.

import { address, get, getText, headers } from "./client.js";
import { load } from "./views/data.js";
import { byId, fill } from "./views/dom.js";

const POLL_MS = { idle: 1500, busy: 300 };

/** `setting` never changes, `figures` change with the model, and `state` at any time. */
export const app = { setting: null, figures: null, state: null };

export function pictureAddress(picture, large = false) {
  return address(`api/pictures/${picture}`, { large, of: app.state.pictures });
}

/** An object that outlives a reload of this tab, for as long as the pictures are the same. */
export function remembered(name, initial) {
  const key = `whytree ${name} ${app.setting.files.marks} ${app.state.pictures}`;
  let value = initial;
  try {
    value = JSON.parse(sessionStorage.getItem(key)) ?? initial;
    addEventListener("pagehide", () => sessionStorage.setItem(key, JSON.stringify(value)));
  } catch {
    // A browser may refuse storage. Only the place in the round is lost: the server has the rest.
  }
  return value;
}

const troubles = new Map();

/** Show a fault of some kind until it is cleared with null. */
export function setTrouble(kind, message) {
  if ((troubles.get(kind) ?? null) === message) return;
  if (message) troubles.set(kind, message);
  else troubles.delete(kind);
  fill(byId("trouble"), [...troubles.values()].join(" ")).hidden = troubles.size === 0;
}

/** Say what has just happened. */
export const say = (words) => fill(byId("said"), words);

export function showStatusBar() {
  const bar = byId("status");
  bar.hidden = false;
  const keepClear = () => document.body.style.setProperty("--tray", `${bar.offsetHeight}px`);
  new ResizeObserver(keepClear).observe(bar);
  showState();
}

function showState() {
  const { learning, last, troubles: faults } = app.state;
  const line = fill(byId("learning"), learning ? "Learning…" : "Model up to date");
  line.classList.toggle("working", learning);
  line.hidden = !learning && Boolean(faults.model);
  byId("undo").ariaDisabled = !last;
  fill(byId("undone"), last?.words);
  const safe = "Your answers here are safe.";
  setTrouble("model", faults.model ? `The model is not up to date. ${faults.model} ${safe}` : null);
  setTrouble("marks", faults.marks ? `${faults.marks} ${safe}` : null);
}

let viewsVersion = null;
let loadingViews = null;

/** Give the report's views the current model. Resolves to whether they had an older one. */
export async function loadViews(force = false) {
  if (!force && viewsVersion === app.state.version) return false;
  loadingViews ??= (async () => {
    const version = app.state.version;
    await load(await getText("api/views"));
    viewsVersion = version;
  })().finally(() => (loadingViews = null));
  await loadingViews;
  return true;
}

const listeners = [];
export const onState = (listener) => listeners.push(listener);

let polls = 0;
let timer;

/** Ask for the state, unless it is given, and go on asking while the tab is in sight. */
export async function poll(given = null) {
  clearTimeout(timer);
  const number = ++polls;
  try {
    const state = given ?? (await get("api/state"));
    if (app.setting && !state.version) throw new Error("whytree is starting again.");
    const isNew = state.version && state.version !== app.figures?.version;
    const figures = isNew ? await get("api/figures") : app.figures;
    if (number !== polls) return;
    const hasChanged = JSON.stringify(state) !== JSON.stringify(app.state);
    if (state.restored > app.state?.restored)
      say("An older copy of the marks was saved. Your newer answers were put back in it.");
    Object.assign(app, { state, figures });
    if (state.pictures) headers["X-Pictures"] ??= state.pictures;
    setTrouble("server", null);
    if (state.version) showState();
    if (hasChanged) listeners.forEach((listener) => listener());
  } catch (error) {
    const stopped = "whytree has stopped. Run the same command again, and this page carries on.";
    setTrouble("server", error.status === 0 ? stopped : error.message);
    byId("learning").hidden = true;
    byId("status").hidden = false;
  }
  if (number !== polls || document.hidden) return;
  const isBusy = !app.state?.version || app.state.learning || app.state.reporting;
  timer = setTimeout(poll, isBusy ? POLL_MS.busy : POLL_MS.idle);
}

document.addEventListener("visibilitychange", () => document.hidden || poll());
