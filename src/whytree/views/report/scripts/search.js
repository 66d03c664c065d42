// Search by class, group, sign and file name.

import { conceptList } from "./concepts.js";
import { allImages, figures, groupNames, images, model } from "./data.js";
import { counted, descending, el, highest, range, thousands } from "./dom.js";
import { groupLink } from "./links.js";
import { tiles } from "./tiles.js";
import { groupRow, leafItem } from "./tree.js";
import { heading, paged, section } from "./widgets.js";

/** Text without its differences of case, accents and word joints. */
const plain = (text) =>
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
  const merits = names.map((name) => merit(plain(name), plain(query).trim()));
  const found = range(names.length).filter((index) => merits[index] > 0);
  const ranked = descending(found, (index) => merits[index]);
  return Object.assign(ranked, { best: highest(merits) });
}

export function searchView(query) {
  if (!query.trim()) return heading("Search", "Type the name of a class, group, sign or file.");
  const lists = [model.classes, groupNames(), model.concepts, images.map(({ name }) => name)];
  const [classes, groups, concepts, files] = lists.map((names) => matching(names, query));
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
