// Search by class, group, sign and file name.

import { conceptList } from "./concepts.js";
import { allImages, figures, groupNames, images, model } from "./data.js";
import { counted, descending, el, highest, range, thousands } from "./dom.js";
import { groupLink, heading, paged, section, tiles } from "./parts.js";
import { groupRow, leafItem } from "./tree.js";

/** Text without its differences of case, accents and word joints. */
const folded = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[_-]/g, " ").toLowerCase();

/** The whole name beats its start, which beats a word's start, which beats the rest of a word. */
function merit(name, query) {
  const words = query.split(/\s+/);
  if (!words.every((word) => name.includes(word))) return 0;
  const starts = name.split(/[\s/.]+/);
  const atStarts = words.every((word) => starts.some((start) => start.startsWith(word)));
  return 1 + atStarts + name.startsWith(query) + query.length / name.length;
}

/** The numbers of the names that match, the best first, and the `best` one's merit. */
function matching(names, query) {
  const merits = names.map((name) => merit(folded(name), folded(query).trim()));
  const found = range(names.length).filter((index) => merits[index] > 0);
  return Object.assign(
    descending(found, (index) => merits[index]),
    { best: highest(merits) },
  );
}

export function searchView(query) {
  if (!query.trim()) return heading("Search", "Type the name of a class, group, sign or file.");
  const [classes, groups, concepts, files] = [
    model.classes,
    groupNames(),
    model.concepts,
    images.map(({ name }) => name),
  ].map((names) => matching(names, query));
  const found =
    `Found ${counted(classes.length, "class", "classes")}, ${counted(groups.length, "group")}, ` +
    `${counted(concepts.length, "sign")} and ${counted(files.length, "file")}.`;
  const sampled = ` Only the ${thousands(allImages.length)} images in this page were searched.`;
  const groupItem = (node) => el("li.group", groupRow(node, groupLink(node)));
  const rows = (title, draw) => (items) => paged(title, el("ul.tree"), items, draw, 8);
  const kinds = [
    ["Classes", classes, rows("classes", leafItem)],
    ["Groups", groups, rows("groups", groupItem)],
    ["Signs", concepts, (items) => conceptList(items, 4)],
    ["Files", files, (items) => tiles("files", items, 20)],
  ].filter(([, items]) => items.length > 0);
  const status = el("span", { role: "status" }, found);
  return [
    heading(`“${query.trim()}”`, status, allImages.length < figures.images && sampled),
    descending(kinds, ([, items]) => items.best).map(([title, items, draw]) =>
      section(title, null, draw(items)),
    ),
  ];
}
