// Sending actions to the server's history, one after another.

import { app, poll } from "./app.js";
import { post } from "./client.js";
import { rewordingsFollowed } from "./round.js";
import { say, setTrouble } from "./status.js";
import { byId } from "./views/dom.js";

const RETRY_MS = 1000;
/** A stopped server, one that is starting, and a full disk may all be put right. */
const MAY_PASS = [0, 401, 503, 507];

let queue = Promise.resolve();
let unsent = 0;

/** Run a task once all those before it are done, so that an undo never overtakes its action. */
export function inTurn(task) {
  unsent++;
  const result = queue.then(task).finally(() => unsent--);
  queue = result.catch(() => {});
  return result;
}

/** Send an action until it is taken or refused. `fields()` is read again for each try. */
export async function send(fields) {
  const id = crypto.getRandomValues(new Uint32Array(3)).join("-");
  try {
    for (;;) {
      try {
        const reply = await post("api/action", { id, followed: rewordingsFollowed(), ...fields() });
        say(reply.words);
        poll(reply.state);
        return reply;
      } catch (error) {
        if (!MAY_PASS.includes(error.status)) throw error;
        const advice = "Leave this page open: it holds what you did, and keeps trying.";
        setTrouble("action", `That is not saved yet. ${error.message} ${advice}`);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  } finally {
    setTrouble("action", null);
  }
}

export const act = (fields) => inTurn(() => send(() => fields));

let refused;
/** For a button. `then` follows once the action is on the disk. */
export const acting = (fields, then) => () => act(fields).then(then, refused);

/** Whether a key press is meant as one of the app's one-key commands. */
export function isCommand(event) {
  const isTyping = event.target.closest?.("input, select, textarea, dialog.words");
  return !(isTyping || event.altKey || event.ctrlKey || event.metaKey);
}

/** `onUndo` gets the reply, with the marks as they now stand. */
export function startActions(onUndo, onRefusal) {
  refused = onRefusal;
  const undoLast = async () => {
    if (!app.state.last) return say("There is nothing to undo.");
    const undo = app.state.last.id;
    await onUndo(await send(() => ({ undo })));
  };
  const undo = () => inTurn(undoLast).catch(onRefusal);
  byId("undo").addEventListener("click", undo);
  addEventListener("keydown", (event) => {
    const key = event.key?.toLowerCase();
    const isShortcut =
      key === "z" && (event.ctrlKey || event.metaKey) && !event.target.closest("input");
    if (!event.repeat && (isShortcut || (key === "u" && isCommand(event)))) undo();
  });
  addEventListener("beforeunload", (event) => unsent > 0 && event.preventDefault());
  // The second half of a double click would land on whatever the first has brought.
  const isRepeat = ({ detail, target }) =>
    detail > 1 && target.closest("button:not(.zoom *, [data-key=next], [data-key=previous])");
  addEventListener("click", (event) => isRepeat(event) && event.stopPropagation(), true);
}
