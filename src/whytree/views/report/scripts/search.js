// Search by class, group, concept and file name.

import { conceptList } from "./concepts.js";
import { allImages, figures, groupNames, images, model } from "./data.js";
import { counted, el, range, thousands } from "./dom.js";
import { groupLink, heading, paged, section, tiles } from "./parts.js";
import { groupRow, leafItem } from "./tree.js";

/** Text without its differences of case, accents and word joints. */
const folded = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[_-]/g, " ").toLowerCase();

function matching(names, query) {
  const words = folded(query).trim().split(/\s+/);
  return range(names.length).filter((index) => {
    const name = folded(names[index]);
    return words.every((word) => name.includes(word));
  });
}

export function searchView(query) {
  if (!query.trim()) return heading("Search", "Type the name of a class, group, concept or file.");
  const [classes, groups, concepts, files] = [
    model.classes,
    groupNames(),
    model.concepts,
    images.names,
  ].map((names) => matching(names, query));
  const found =
    `Found ${counted(classes.length, "class", "classes")}, ${counted(groups.length, "group")}, ` +
    `${counted(concepts.length, "concept")} and ${counted(files.length, "file")}.`;
  const sampled = ` Only the ${thousands(allImages.length)} images in this page were searched.`;
  const groupItem = (node) => el("li.group", {}, groupRow(node, groupLink(node)));
  const rows = (title, items, draw) =>
    items.length > 0 && section(title, null, paged(title, el("ul.tree"), items, draw, 8));
  return [
    heading(
      `“${query.trim()}”`,
      el("span", { role: "status" }, found),
      allImages.length < figures.images && sampled,
      figures.labelled > 0 &&
        classes.length + groups.length > 0 &&
        " A percentage is the share of images given the right class.",
    ),
    rows("Classes", classes, leafItem),
    rows("Groups", groups, groupItem),
    concepts.length > 0 && section("Concepts", null, conceptList(concepts, 4)),
    files.length > 0 && section("Files", null, tiles("files", files, 24)),
  ];
}
