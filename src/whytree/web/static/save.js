// The Save screen: where the files are, copies to download, and the report.

import { app, poll } from "./app.js";
import { address, post } from "./client.js";
import { live } from "./live.js";
import { say, workInWords } from "./status.js";
import { button, el } from "./views/dom.js";
import { actions, heading } from "./views/widgets.js";

const fileName = (kind) => app.setting.files[kind].split(/[/\\]/).at(-1);

function download(kind) {
  const link = { href: address(`api/files/${kind}`), download: fileName(kind), "data-key": kind };
  return el("a.button", link, "Download a copy");
}

function fileRow(kind, title, words, ...controls) {
  const place = el("small", app.setting.files[kind]);
  return el("li", el("div", el("h2", title), el("p", words), place), actions(controls));
}

function reportRow() {
  const { reporting, reported, version, learning, troubles, work } = app.state;
  const failed = (error) => say(error.message);
  const write = (audit) => () => post("api/report", { audit }).then(() => poll(), failed);
  const about = "One web page to send to others, with the pictures and reasons inside. ";
  if (reporting) {
    const stage = learning ? "Learning from your answers…" : workInWords(work);
    return fileRow("report", "The report", el("span.working", { role: "status" }, stage));
  }
  const isCurrent = reported === version && !learning;
  const hasTestPictures = app.setting.pictures > app.setting.training;
  return fileRow(
    "report",
    "The report",
    [
      about,
      hasTestPictures &&
        "An audit takes longer, and tests whether random phrases would do as well. ",
      reported && el("b", isCurrent ? "Saved." : "The model has changed since it was written."),
      troubles.report &&
        el("span.wrong", { role: "alert" }, ` It was not written. ${troubles.report}`),
    ],
    isCurrent && [
      el("a.button.primary", { href: address("api/files/report"), target: "_blank" }, "Open"),
      download("report"),
    ],
    !isCurrent && button("write", "Write the report", write(false), { class: "primary" }),
    hasTestPictures && button("audit", "Write it with an audit", write(true)),
  );
}

function rows() {
  const { learning, troubles } = app.state;
  const saved = troubles.model
    ? el("span.wrong", `The saved model lacks your last answers. ${troubles.model}`)
    : [el("b", "Saved."), app.setting.learns && " It has learned from all your answers."];
  const model = learning ? el("span.working", "Learning from your last answers…") : saved;
  const marks = troubles.marks
    ? el("span.wrong", `The file lacks your last answers. ${troubles.marks}`)
    : [el("b", "Saved."), " The file opens in a spreadsheet."];
  return el(
    "ul.rows.files",
    fileRow("model", "The model", model, !learning && download("model")),
    app.figures.answers > 0 && fileRow("marks", "Your answers", marks, download("marks")),
    reportRow(),
  );
}

export const saveView = async () => [
  heading(
    "Save",
    "Your answers and the model are saved as you go. You can stop at any time, and carry on later.",
  ),
  await live(rows),
];
