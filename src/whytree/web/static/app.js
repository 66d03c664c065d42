// What all the screens of `whytree teach` share: the server's state, which it keeps asking for.

import { address, get, getText, headers } from "./client.js";
import { setTrouble, showState } from "./status.js";
import { load } from "./views/data.js";
import { byId } from "./views/dom.js";

const POLL_MS = { idle: 1500, busy: 300 };

/** `setting` never changes, `figures` change with each action and refit, and `state` at any time. */
export const app = { setting: null, figures: null, state: null };

export const isStruck = (concept) => app.state.struck.includes(concept);
export const signOf = (concept) => app.figures.signs.find((one) => one.concept === concept);
export const isTest = (picture) => picture >= app.setting.training;

/** `query` may ask for it `large`, or cut about a `place`. */
export const pictureAddress = (picture, query = {}) =>
  address(`api/pictures/${picture}`, { ...query, of: app.state.pictures });

let viewsVersion = null;
let loadingViews = null;

/** Give the report's views the current model. */
export async function loadViews(force = false) {
  if (!force && viewsVersion === app.state.version) return;
  loadingViews ??= (async () => {
    const version = app.state.version;
    await load(await getText("api/views"));
    viewsVersion = version;
  })().finally(() => (loadingViews = null));
  await loadingViews;
}

const listeners = [];
export const onState = (listener) => listeners.push(listener);

/** It changes whenever the model or the marks do. */
export const stamp = () => `${app.state.version} ${app.state.actions}`;

let fetched = { stamp: null };

/** While the model learns, what it has not measured yet stays as it was. */
async function currentFigures() {
  if (fetched.stamp !== stamp()) fetched = { stamp: stamp(), reply: get("api/figures") };
  fetched.reply.catch(() => (fetched.stamp = null));
  const figures = await fetched.reply;
  if (figures.heldOut || !app.state.learning || !app.figures) return figures;
  const known = Object.entries(figures).filter(([, one]) => one);
  return { ...app.figures, ...Object.fromEntries(known) };
}

let polls = 0;
let [timer, told] = [null, null];

/**
 * Ask for the state, unless it is given, and go on asking while the tab is in sight. The listeners
 * hear of a change once its figures are in.
 */
export async function poll(given = null) {
  clearTimeout(timer);
  const number = ++polls;
  try {
    const [state, earlier] = [given ?? (await get("api/state")), app.state];
    if (number !== polls) return;
    if (app.setting && !state.version) throw new Error("whytree is starting again.");
    app.state = state;
    if (state.version) {
      headers["X-Pictures"] ??= state.pictures;
      showState(state, earlier);
      const figures = await currentFigures();
      if (number !== polls) return;
      app.figures = figures;
    }
    setTrouble("server", null);
    if (told !== (told = JSON.stringify(state))) listeners.forEach((listen) => listen());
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
