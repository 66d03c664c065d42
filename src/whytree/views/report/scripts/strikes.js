// Reasons that the reader strikes out, and the `whytree edit` command that drops them.

/** Each is `{ concept, node }`; a node of null means everywhere. */
let strikes = [];

const covers = (strike, concept, node) =>
  strike.concept === concept && (strike.node === null || strike.node === node);
const isStruck = (concept, node) => strikes.some((strike) => covers(strike, concept, node));

function toggleStrike(concept, node) {
  const wasStruck = isStruck(concept, node);
  strikes = strikes.filter(
    (strike) => !covers(strike, concept, node) && !(node === null && strike.concept === concept),
  );
  if (!wasStruck) strikes.push({ concept, node });
  showStrikes();
}

/** Attributes for any element that must follow whether a reason is struck out. */
function strikeMarks(concept, node) {
  return { "data-concept": concept, "data-node": node, "data-struck": isStruck(concept, node) };
}

function strikeButton(concept, node, label = "Strike out") {
  return button(`strike-${concept}-${node}`, label, () => toggleStrike(concept, node), {
    ...strikeMarks(concept, node),
    "aria-pressed": isStruck(concept, node),
  });
}

/** One word for a POSIX shell, whatever it holds. */
function quoted(word) {
  if (!/["$`\\!]/.test(word)) return `"${word}"`;
  return `'${word.replaceAll("'", "'\\''")}'`;
}

function fileWord(name) {
  const path = name.startsWith("-") ? `./${name}` : name;
  return /^[\w./-]+$/.test(path) ? path : quoted(path);
}

function editCommand() {
  const edited = data.modelFile.replace(/(\.[^.]*)?$/, "-edited$1");
  const drops = strikes.map(({ concept, node }) => {
    const place = node === null ? "" : `@${model.nodes[node].name}`;
    return `--drop ${quoted(model.concepts[concept] + place)}`;
  });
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

function clearStrikes() {
  strikes = [];
  showStrikes();
}

function showStrikes() {
  for (const element of document.querySelectorAll("[data-struck]")) {
    const { concept, node } = element.dataset;
    element.dataset.struck = isStruck(Number(concept), node === undefined ? null : Number(node));
    if (element.hasAttribute("aria-pressed")) element.ariaPressed = element.dataset.struck;
  }
  const tray = byId("strikes");
  tray.hidden = strikes.length === 0;
  const advice = " Run this to refit, with your training images in place of DATA.";
  fill(
    tray,
    el(
      "div.column",
      {},
      el(
        "p",
        { role: "status" },
        el("b", {}, counted(strikes.length, "reason"), " struck out."),
        advice,
      ),
      el("pre", { id: "command", tabindex: 0 }, editCommand()),
      el(
        "div.actions",
        {},
        button("copy", "Copy", copyCommand),
        button("clear", "Clear", clearStrikes),
      ),
    ),
  );
  document.body.style.setProperty("--tray", `${tray.offsetHeight}px`);
}
