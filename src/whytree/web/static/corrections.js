// The controls that change the model: name, strike out, "that's not there", and a wrong label.

import { act, acting } from "./actions.js";
import { app, isStruck, isTest, signOf } from "./app.js";
import { coverOutcome, isCovered } from "./covering.js";
import { cropAddress, typical } from "./detections.js";
import { askForWords } from "./dialog.js";
import { showRefusal } from "./grid.js";
import { moveOn, openSign } from "./navigation.js";
import { CHECK } from "./round.js";
import { images, model } from "./views/data.js";
import { button, el, fill } from "./views/dom.js";
import { refresh } from "./views/router.js";
import { actions, folded, menu } from "./views/widgets.js";
import { quoted } from "./words.js";

/** `change` is in the words of the state's `changes`. */
export const withdrawButton = (change, key = `undo ${change}`, label = "Undo") =>
  button(key, label, acting({ withdraw: change }));

export function askButton(concept, label = "Ask me yes or no", among = null) {
  const ask = () => moveOn([{ concept, among }, { concept }, CHECK]);
  return app.setting.learns && !signOf(concept)?.unnamed && button(`ask ${concept}`, label, ask);
}

export function strikeButton(concept, then = null) {
  const key = `strike ${concept}`;
  if (isStruck(concept)) {
    const change = app.state.changes.findLast((words) => words.endsWith(`“${concept}”`));
    return withdrawButton(change, key, "Put back");
  }
  const title = "The model will no longer use it, or ask about it";
  return button(key, "Strike out", acting({ strike: concept }, then), { title });
}

function reword(concept) {
  const [isNaming, crops] = [signOf(concept)?.unnamed, el("div.crops-row")];
  const image = (one) => el("img", { src: cropAddress(one), alt: "" });
  if (isNaming) typical(concept).then((found) => fill(crops, found.map(image)), showRefusal);
  askForWords({
    title: isNaming ? "What is this?" : "Reword",
    guide: isNaming
      ? [crops, "Say what the outlined places show. Every explanation will use your words."]
      : "Say the same thing in better words. What the model knows about it is kept.",
    labels: [isNaming ? "Its name" : "New words"],
    value: isNaming ? "" : concept,
    action: isNaming ? "Name it" : "Reword",
    submit: ([words]) => act({ reword: [concept, words] }),
  });
}

export function rewordButton(concept) {
  const [label, kind] = signOf(concept)?.unnamed ? ["Name it", "primary"] : ["Reword", null];
  const control = button(`reword ${concept}`, label, () => reword(concept), { class: kind });
  return app.setting.learns && !isStruck(concept) && control;
}

export function renameButton(group) {
  const rename = () =>
    askForWords({
      title: "Rename this group",
      guide: "The name appears in every explanation that passes through it. No answer changes.",
      labels: ["New name"],
      value: group,
      action: "Rename",
      submit: ([words]) => act({ rename: [group, words] }),
    });
  return button("rename", "Rename", rename, { class: "quiet", "aria-label": `Rename ${group}` });
}

/** A sign that there is keeps its spelling. */
function spelt(words) {
  const known = app.figures.signs.find((one) => one.concept.toLowerCase() === words.toLowerCase());
  if (isStruck(known?.concept)) throw new Error("That was struck out. Put it back under Signs.");
  return known?.concept ?? words;
}

/** It begins among the pictures of the class `label`, or at a `place` in a `picture`. */
export function newSign({ label = null, picture = null, place = null } = {}) {
  askForWords({
    title: place ? "What did you point at?" : "Teach a sign",
    guide: place
      ? "Give it a name, or choose a sign that the model knows."
      : "Name something that you look for, such as “a crack”. Then click on it in a few pictures.",
    labels: ["Its name"],
    known: app.figures.signs.map((one) => one.concept).filter((concept) => !isStruck(concept)),
    action: place ? "Teach it" : "Show me the pictures",
    async submit([words]) {
      const concept = spelt(words);
      if (place) await act({ marks: [{ picture, concept, answer: "yes", place }], hurry: false });
      return () => openSign(concept, { label, picture });
    },
  });
}

export function questionButton() {
  const add = () =>
    askForWords({
      title: "Ask about kinds that exclude each other",
      guide:
        "For something that comes in kinds, of which a picture shows only one, such as “long " +
        "sleeves” and “short sleeves”. A yes to one then counts as a no to the others.",
      labels: ["One kind", "A second kind"],
      more: "Another kind",
      action: "Ask me about them",
      async submit(kinds) {
        const question = kinds.map(spelt);
        await act({ question });
        return () => moveOn([...question.map((concept) => ({ concept })), CHECK]);
      },
    });
  return app.setting.learns && button("add question", "Add kinds to ask about", add);
}

const saying = (picture, concept, answer) =>
  acting({ marks: [{ picture, concept, answer }] }, refresh);

/** A photo that is not kept cannot be marked, so it leads to the training pictures most like it. */
export function denialButton(concept, { image, similar }) {
  if (isCovered()) return null;
  if (image === null)
    return askButton(concept, "That’s not there: teach on pictures like it", similar);
  return button(`deny ${concept}`, "That’s not there", saying(image, concept, "no"));
}

function denialRow(concept, { image, similar }) {
  const outcome = " off this picture, and this is the answer without it.";
  const remark = isTest(image) && " A test picture teaches nothing, so other pictures keep it.";
  return el(
    "div.notice.denial",
    el("p", "You took ", quoted(concept), outcome, remark),
    actions(
      button(`deny ${concept}`, "Put back", saying(image, concept, "")),
      askButton(concept, "Teach on pictures like it", similar) || strikeButton(concept),
    ),
  );
}

/** Correct a picture's class, or any of its several labels. Its file stays where it is. */
export function labelControl(image) {
  const { labels, answers, wrong } = images[image];
  const fold = (words, ...controls) =>
    folded("labels", `labels ${image}`, words, actions(controls));
  const relabel = (label, has) => acting({ label: [image, model.classes[label], has] })();
  if (model.multilabel) {
    const toggle = (name, label) =>
      button(`label ${image} ${name}`, name, () => relabel(label, !labels.includes(label)), {
        "aria-pressed": labels.includes(label),
      });
    return fold("Correct the labels", model.classes.slice(0, -1).map(toggle));
  }
  const choice = menu("The right label", model.classes, (wrong ? answers : labels)[0] ?? 0);
  const confirm = button(`relabel ${image}`, "Save", () => relabel(choice.selectedIndex, true));
  return fold("Correct the label", choice, confirm);
}

export function answerActions(shown) {
  if (isCovered() || shown.image === null) return coverOutcome(shown);
  return [shown.denied.map((concept) => denialRow(concept, shown)), labelControl(shown.image)];
}
