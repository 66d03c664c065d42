// The Save screen: where the files are, copies to download, and the report.

import { app, poll, say } from "./app.js";
import { address, post } from "./client.js";
import { liveSection } from "./progress.js";
import { button, el, thousands } from "./views/dom.js";
import { heading } from "./views/parts.js";

const fileName = (kind) => app.setting.files[kind].split(/[/\\]/).at(-1);
const download = (kind) =>
  el(
    "a.control",
    { href: address(`api/files/${kind}`), download: fileName(kind), "data-key": kind },
    "Download a copy",
  );

function fileRow(kind, title, words, ...controls) {
  const place = el("small", {}, app.setting.files[kind]);
  return el(
    "li",
    {},
    el("div", {}, el("h2", {}, title), el("p", {}, words), place),
    el("div.actions", {}, controls),
  );
}

function reportRow() {
  const { reporting, reported, version, learning, troubles, work } = app.state;
  const write = (audit) => () =>
    post("api/report", { audit }).then(() => poll(), (error) => say(error.message));
  const about = "One web page to send to others, with the pictures and reasons inside. ";
  if (reporting) {
    const count = work.total ? ` ${thousands(work.done)} of ${thousands(work.total)}` : "";
    const stage = learning ? "Learning from your answers" : work.stage + count;
    return fileRow("report", "The report", el("span.working", { role: "status" }, `${stage}…`));
  }
  const isCurrent = reported === version && !learning;
  const hasTestPictures = app.setting.firstShown > 0;
  return fileRow(
    "report",
    "The report",
    [
      about,
      hasTestPictures &&
        "An audit takes longer, and tests whether random phrases would do as well. ",
      reported && el("b", {}, isCurrent ? "Saved." : "The model has changed since it was written."),
      troubles.report &&
        el("span.wrong", { role: "alert" }, ` It was not written. ${troubles.report}`),
    ],
    isCurrent && [
      el("a.primary", { href: address("api/files/report"), target: "_blank" }, "Open"),
      download("report"),
    ],
    !isCurrent && button("write", "Write the report", write(false), { class: "primary" }),
    hasTestPictures && button("audit", "Write it with an audit", write(true)),
  );
}

function rows() {
  const { learning, troubles } = app.state;
  const fault = troubles.model;
  const model = learning
    ? el("span.working", {}, "Learning from your last answers…")
    : fault
      ? el("span.wrong", {}, `The saved model lacks your last answers. ${fault}`)
      : [el("b", {}, "Saved."), " It has learned from all your answers."];
  const marks = troubles.marks
    ? el("span.wrong", {}, `The file lacks your last answers. ${troubles.marks}`)
    : [el("b", {}, "Saved."), " The file opens in a spreadsheet."];
  return el(
    "ul.rows.files",
    {},
    fileRow(
      "model",
      "The model",
      app.setting.learns || learning || fault ? model : el("b", {}, "Saved."),
      !learning && download("model"),
    ),
    app.figures.answers > 0 && fileRow("marks", "Your answers", marks, download("marks")),
    reportRow(),
  );
}

export const saveView = () => [
  heading(
    "Save",
    "Your answers and the model are saved as you go. You can stop at any time, and carry on later.",
  ),
  liveSection(rows),
];
