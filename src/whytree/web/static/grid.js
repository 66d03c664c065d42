// A grid of pictures to answer yes, no or can't tell about, and one picture of it enlarged.

import { pictureAddress, poll, say } from "./app.js";
import { post } from "./client.js";
import { inTurn, isCommand, send } from "./history.js";
import { currentScreen } from "./round.js";
import { button, el, fill } from "./views/dom.js";

const ANSWERS = [
  { answer: "yes", label: "Yes", keys: ["y"] },
  { answer: "no", label: "No", keys: ["n"] },
  { answer: "?", label: "Can’t tell", keys: ["c", "?"] },
];
/** A second “no to the rest” sooner than this is a bounce, and not a judgement. */
const BOUNCE_MS = 600;
let lastRest = -Infinity;

/** Answers on their way to the disk, by question. They are not shown as taken until they are in. */
const sending = new WeakMap();
const isOpen = (question) => !question.answer && !sending.has(question);

/** The grid on the page. */
let shown = null;

export const quoted = (concept) => ["“", el("bdi", {}, concept), "”"];
export const redrawGrid = (cursor, options) => shown?.update(cursor, options);

/** Answers may have come from another tab, or from the file. */
export async function catchUpOnAnswers() {
  const questions = currentScreen()?.questions ?? [];
  if (questions.length === 0) return;
  const found = await post("api/answers", { marks: questions });
  found.forEach(({ answer }, index) => (questions[index].answer = answer));
}

/** Say why an action was refused, and show what this page had missed. */
export async function showRefusal(error) {
  await poll();
  await inTurn(catchUpOnAnswers).catch(() => {}); // The bar says when the server is gone.
  redrawGrid(undefined, { scroll: false });
  say(`Nothing was changed. ${error.message}`);
}

function sendAnswer(screen, questions, answer) {
  const markOf = (one) => ({ ...one, was: one.answer, answer });
  const ticket = { answer };
  questions.forEach((question) => sending.set(question, ticket));
  const hurry = !screen.questions.some(isOpen);
  return inTurn(async () => {
    try {
      await send(() => ({ marks: questions.map(markOf), hurry }));
      questions.forEach((question) => (question.answer = answer));
    } finally {
      questions.filter((one) => sending.get(one) === ticket).forEach((one) => sending.delete(one));
    }
  });
}

function answerButtons(choose, isTabStop) {
  return ANSWERS.map(({ answer, label, keys }) =>
    button(`answer ${answer}`, label, () => choose(answer), {
      "data-answer": answer,
      "aria-keyshortcuts": keys[0].toUpperCase(),
      tabindex: isTabStop ? null : -1,
    }),
  );
}

function showAnswer(element, question) {
  const pending = sending.get(question)?.answer;
  element.dataset.taken = pending ? "" : question.answer;
  for (const control of element.querySelectorAll("[data-answer]")) {
    control.ariaPressed = !pending && control.dataset.answer === question.answer;
    control.classList.toggle("sending", control.dataset.answer === pending);
  }
}

/** `onDone` is called once every answer of the screen is on the disk. */
export function gridView(screen, onDone) {
  const { questions } = screen;
  let cursor = Math.max(questions.findIndex(isOpen), 0);

  const tiles = questions.map((question, index) => {
    const picture = el("img", { src: pictureAddress(question.picture), alt: "" });
    const label = `Picture ${index + 1}: is there ${question.concept}? Select to enlarge.`;
    const onfocus = () => cursor !== index && update(index, { scroll: false });
    return el(
      "li.question",
      { "data-picture": question.picture },
      button(`picture ${screen.id} ${index}`, picture, () => enlarge(index), {
        class: "enlarge",
        "aria-label": label,
        onfocus,
      }),
      screen.kind === "check" && el("p", {}, el("bdi", {}, question.concept), "?"),
      el(
        "div.answers",
        {},
        answerButtons((answer) => choose([index], answer, { scroll: false })),
      ),
    );
  });
  const list = el("ol.grid", {}, tiles);

  const [largePicture, largeTitle, largeCount] = [
    el("img", { alt: "" }),
    el("h2"),
    el("span.remark"),
  ];
  const large = el(
    "dialog.large",
    {
      "aria-label": "Enlarged picture",
      onclose: () => update(),
      onclick: ({ target }) => target === large && large.close(),
    },
    el(
      "header",
      {},
      largeTitle,
      largeCount,
      button("close", "Close", () => large.close()),
    ),
    largePicture,
    el(
      "div.answers",
      {},
      answerButtons((answer) => choose([cursor], answer), true),
    ),
  );

  function enlarge(index) {
    large.showModal();
    update(index);
  }

  function update(to = cursor, { scroll = true } = {}) {
    cursor = Math.min(Math.max(to, 0), questions.length - 1);
    tiles.forEach((tile, index) => {
      showAnswer(tile, questions[index]);
      tile.ariaCurrent = index === cursor || null;
      for (const control of tile.querySelectorAll("button"))
        control.tabIndex = index === cursor ? 0 : -1;
    });
    if (large.open) {
      const src = pictureAddress(questions[cursor].picture, true);
      // The small one stands in, so that no answer is given about the picture before.
      if (largePicture.getAttribute("src") !== src)
        largePicture.src = pictureAddress(questions[cursor].picture);
      const loaded = Object.assign(new Image(), { src });
      loaded.onload = () =>
        src === pictureAddress(questions[cursor].picture, true) && (largePicture.src = src);
      fill(largeTitle, "Do you see ", quoted(questions[cursor].concept), "?");
      fill(largeCount, `${cursor + 1} of ${questions.length}`);
      showAnswer(large, questions[cursor]);
    } else if (scroll) {
      tiles[cursor].querySelector(".enlarge").focus({ preventScroll: true });
      tiles[cursor].scrollIntoView({ block: "nearest" });
    }
  }

  async function choose(indices, answer, options) {
    const sent = sendAnswer(
      screen,
      indices.map((index) => questions[index]),
      answer,
    );
    const open = questions.flatMap((question, index) => (isOpen(question) ? [index] : []));
    update(open.find((index) => index > indices[0]) ?? open[0] ?? indices[0], options);
    try {
      await sent;
    } catch (error) {
      return showRefusal(error);
    }
    shown.update(undefined, { scroll: false });
    if (questions.every((question) => question.answer && !sending.has(question)))
      onDone(large.open);
  }

  function noToTheRest() {
    const open = questions.flatMap((question, index) => (isOpen(question) ? [index] : []));
    if (open.length === 0 || performance.now() - lastRest < BOUNCE_MS) return;
    lastRest = performance.now();
    choose(open, "no");
  }

  function press(key, target) {
    const columns = getComputedStyle(list).gridTemplateColumns.split(" ").length;
    const move = { arrowleft: -1, arrowright: 1, arrowup: -columns, arrowdown: columns }[key];
    const chosen = ANSWERS.find(({ keys }) => keys.includes(key));
    // A key pressed for the next grid, just before it shows, must not change the last answer.
    const isEnding = !questions.some(isOpen) && questions.some((question) => sending.has(question));
    if (move) update(cursor + move in questions ? cursor + move : cursor);
    else if (chosen) isEnding || choose([cursor], chosen.answer);
    else if (key === "r") noToTheRest();
    else if (key === " " && !large.open && !target.closest("button")) enlarge(cursor);
    else return false;
    return true;
  }

  shown = { list, press, update };
  update(cursor, { scroll: false });
  return { element: [list, large], noToTheRest };
}

addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  if (!shown?.list.isConnected || !isCommand(event) || shown.list.closest("[inert]")) return;
  if (event.repeat && !key.startsWith("arrow")) return;
  if (shown.press(key, event.target)) event.preventDefault();
});
