// Reasons that the reader strikes out, and the `whytree edit` command that drops them.

import { data, model } from "./data.js";
import { button, byId, counted, displayable, el, fill, NOT_DISPLAYABLE } from "./dom.js";
import { keepFocusAbove, keepingFocus } from "./focus.js";
import { store, stored } from "./memory.js";
import { actions } from "./widgets.js";

/** Each is `{ concept, group }`, by name. The group is a class, or null for everywhere. */
let strikes = [];
/** What Clear took away, until the next change. */
let cleared = [];
let strikesAreStored = true;

const strikesKey = () => `whytree strikes ${model.fingerprint}`;

const hasStrike = (concept, group) =>
  strikes.some((strike) => strike.concept === concept && strike.group === group);
export const isStruck = (concept, group) => hasStrike(concept, null) || hasStrike(concept, group);

export function restoreStrikes() {
  const fits = ({ concept, group }) =>
    model.concepts.includes(concept) && (group === null || model.classes.includes(group));
  strikes = (stored("localStorage", strikesKey()) ?? []).filter(fits);
  showStrikes();
}

// Another tab has struck something out, which this one must not overwrite.
addEventListener("storage", ({ key }) => model && key === strikesKey() && restoreStrikes());

function setStrikes(changed, taken = []) {
  [strikes, cleared] = [changed, taken];
  strikesAreStored = store("localStorage", strikesKey(), strikes);
  showStrikes();
}

/** A strike for one class replaces a strike everywhere, and the other way round. */
function toggleStrike(concept, group) {
  const overlaps = (strike) =>
    strike.concept === concept && (group === null || [null, group].includes(strike.group));
  const others = strikes.filter((strike) => !overlaps(strike));
  setStrikes(hasStrike(concept, group) ? others : [...others, { concept, group }]);
  document.activeElement.scrollIntoView({ block: "nearest" }); // The tray may have covered it.
}

export function strikeButton(concept, group = null) {
  const label = group === null ? "Strike out" : "Strike out for this class";
  return button(`strike ${concept}@${group}`, label, () => toggleStrike(concept, group), {
    "data-concept": concept,
    "data-group": group,
    "aria-pressed": hasStrike(concept, group),
  });
}

/** One word for a POSIX shell, whatever it holds. `printf` spells out what cannot be shown. */
function shellWord(word) {
  const line = word.replaceAll("\n", " "); // `edit` takes any white space for any other.
  if (!/["$`\\!]/.test(line) && displayable(line) === line) return `"${line}"`;
  const inOctal = (character) =>
    Array.from(new TextEncoder().encode(character), (byte) => `\\${byte.toString(8)}`).join("");
  const inner = line
    .replaceAll("'", "'\\''")
    .replace(NOT_DISPLAYABLE, (character) => `'"$(printf '${inOctal(character)}')"'`);
  return `'${inner}'`;
}

function fileWord(name) {
  const path = name.startsWith("-") ? `./${name}` : name;
  return /^[\w./-]+$/.test(path) ? path : shellWord(path);
}

function editCommand() {
  const edited = data.modelFile.replace(/(\.[^.]*)?$/, "-edited$1");
  const drops = strikes.map(
    ({ concept, group }) => `--drop ${shellWord(group === null ? concept : `${concept}@${group}`)}`,
  );
  const files = `${fileWord(data.modelFile)} -o ${fileWord(edited)}`;
  return `whytree edit ${files} ${drops.join(" ")} --data DATA`;
}

async function copyCommand(event) {
  const control = event.currentTarget;
  getSelection().selectAllChildren(byId("command"));
  try {
    await navigator.clipboard.writeText(editCommand());
    control.textContent = "Copied";
  } catch {
    control.textContent = "Selected: now copy it";
  }
}

function trayContent() {
  const change = (key, label, ...to) =>
    button(key, label, () => keepingFocus(() => setStrikes(...to)));
  const status = (...words) => el("p", { role: "status" }, words);
  if (strikes.length === 0)
    return [
      status(counted(cleared.length, "strike"), " cleared."),
      actions(change("clear", "Undo", cleared), change("end", "Close", [])),
    ];
  return [
    status(
      el("b", counted(strikes.length, "sign"), " struck out."),
      " Run this to refit, with your training images in place of DATA.",
      !strikesAreStored && " Copy it now: this browser will forget it on a reload.",
    ),
    el("pre", { id: "command", tabindex: 0 }, editCommand()),
    actions(button("copy", "Copy", copyCommand), change("clear", "Clear", [], strikes)),
  ];
}

function showStrikes() {
  for (const element of document.querySelectorAll("[data-concept]")) {
    const { concept, group = null } = element.dataset;
    if (element.matches("button")) element.ariaPressed = hasStrike(concept, group);
    else element.dataset.struck = isStruck(concept, group);
  }
  const tray = fill(byId("strikes"), el("div.column", trayContent()));
  tray.hidden = strikes.length + cleared.length === 0;
  keepFocusAbove(tray);
}
