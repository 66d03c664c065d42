// Search by class, concept and file name.

/** Text without its differences of case, accents and word joints. */
const folded = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[_-]/g, " ").toLowerCase();

function matching(names, query) {
  const words = folded(query).split(/\s+/);
  return range(names.length).filter((index) => {
    const name = folded(names[index]);
    return words.every((word) => name.includes(word));
  });
}

function searchView(query) {
  const classes = matching(model.classes, query);
  const concepts = matching(model.concepts, query);
  const files = matching(images.names, query);
  const found = [
    counted(classes.length, "class", "classes"),
    counted(concepts.length, "concept"),
    counted(files.length, "file"),
  ];
  const classItem = (label) => {
    const { node, branch } = paths[label].at(-1);
    return leafItem(label, looksFor(node, branch));
  };
  const sampled = ` Only the ${thousands(allImages.length)} images in this page were searched.`;
  return [
    heading(
      `“${query}”`,
      el("span", { role: "status" }, `Found ${found[0]}, ${found[1]} and ${found[2]}.`),
      allImages.length < figures.images && sampled,
    ),
    classes.length > 0 && section("Classes", null, paged(el("ul.tree"), classes, classItem, 8)),
    concepts.length > 0 && section("Concepts", null, conceptList(concepts, 4)),
    files.length > 0 && section("Files", null, tiles(files, 24)),
  ];
}
