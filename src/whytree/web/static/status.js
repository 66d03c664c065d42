// The bar at the bottom: what has just happened, what the model is doing, and any trouble.

import { byId, counted, fill, thousands } from "./views/dom.js";
import { keepFocusAbove } from "./views/focus.js";
import { quotedList } from "./words.js";

const troubles = new Map();

/** Show a fault of some kind until it is cleared with null. */
export function setTrouble(kind, message) {
  if ((troubles.get(kind) ?? null) === message) return;
  if (message) troubles.set(kind, message);
  else troubles.delete(kind);
  fill(byId("trouble"), [...troubles.values()].join(" ")).hidden = troubles.size === 0;
}

/** Say what has just happened. What came of it follows, once the model has learned. */
export function say(words) {
  fill(byId("said"), words);
  fill(byId("learned"));
}

function outcomeInWords({ classes, gained, lost, moved, answers }) {
  if (classes) return `Its classes are now ${quotedList(classes)}.`;
  const change = ([concept, before, now]) =>
    `“${concept}” is now found in ${counted(now, "picture")}, and was in ${thousands(before)}.`;
  const sentences = [
    gained.length > 0 && `It now uses ${quotedList(gained)}.`,
    lost.length > 0 && `It no longer uses ${quotedList(lost)}.`,
    moved && moved[1] !== moved[2] && change(moved),
    answers > 0 && `The answer changed for ${counted(answers, "picture")}.`,
  ];
  return sentences.filter(Boolean).join(" ") || "Nothing else changed.";
}

export function workInWords({ stage, done, total }) {
  const words = stage === "Encoding images" ? "Looking at the pictures" : stage;
  return total ? `${words}: ${thousands(done)} of ${thousands(total)}` : `${words}…`;
}

export function showStatusBar() {
  const bar = byId("status");
  bar.hidden = false;
  new ResizeObserver(() => keepFocusAbove(bar)).observe(bar);
}

export function showState(state, earlier) {
  const { learning, learned, last, restored, work, reporting, troubles: faults } = state;
  const doing = work.done < work.total && !reporting ? workInWords(work) : "Learning…";
  const line = fill(byId("learning"), learning ? doing : "Model up to date");
  line.classList.toggle("working", learning);
  line.hidden = !learning && Boolean(faults.model);
  byId("undo").ariaDisabled = !last;
  fill(byId("undone"), last?.words);
  const safe = "Your answers here are safe.";
  setTrouble("model", faults.model ? `The model is not up to date. ${faults.model} ${safe}` : null);
  setTrouble("marks", faults.marks ? `${faults.marks} ${safe}` : null);
  if (restored > earlier?.restored)
    say("An older copy of the marks was saved. Your newer answers were put back in it.");
  else if (earlier?.version && learned && learned.at !== earlier.learned?.at)
    fill(byId("learned"), outcomeInWords(learned));
}
