// All the images in the page, with filters.

const SELECTIONS = {
  "All images": () => true,
  ...(figures.labelled > 0 && {
    "Right answers": (image) => images.labels[image] === images.predicted[image],
    Mistakes: isWrong,
  }),
  ...(figures.unfamiliar > 0 && { "Unlike the training images": (i) => images.unfamiliar[i] }),
  ...(Object.keys(data.heatMaps).length > 0 && { "With heat maps": (i) => i in data.heatMaps }),
};

/** Each image's place within its class, so that a first page can show every class. */
const placeInClass = (() => {
  const seen = model.classes.map(() => 0);
  return allImages.map((image) => seen[classOf(image)]++);
})();

const ORDERS = {
  "A mix of classes": (image) => -placeInClass[image],
  "Least sure first": (image) => -images.confidence[image],
  "Most sure first": (image) => images.confidence[image],
};

const galleryChoice = { Show: 0, Class: 0, Order: 0 };

function chooser(title, options, onchange) {
  const select = el(
    "select",
    {
      onchange: () => {
        galleryChoice[title] = select.selectedIndex;
        onchange();
      },
    },
    options.map((option) => el("option", {}, option)),
  );
  select.selectedIndex = galleryChoice[title];
  return el("label", {}, el("span", {}, title), select);
}

function chosenImages() {
  const label = galleryChoice.Class - 1;
  const chosen = allImages
    .filter(Object.values(SELECTIONS)[galleryChoice.Show])
    .filter(
      (image) => label < 0 || [images.labels[image], images.predicted[image]].includes(label),
    );
  return descending(chosen, Object.values(ORDERS)[galleryChoice.Order]);
}

function galleryView() {
  const [count, results] = [el("p.remark", { role: "status" }), el("div")];
  function draw() {
    const chosen = chosenImages();
    fill(count, counted(chosen.length, "image"));
    fill(results, tiles(chosen, 48));
  }
  draw();
  const sampled = `The data has ${thousands(figures.images)}.`;
  return [
    heading(
      "Images",
      "Each with the model’s answer. Open one to see why. ",
      allImages.length < figures.images && sampled + heldHere(allImages.length, figures.images),
    ),
    el(
      "div.filters",
      {},
      chooser("Show", Object.keys(SELECTIONS), draw),
      chooser("Class", ["Any class", ...model.classes], draw),
      chooser("Order", Object.keys(ORDERS), draw),
      count,
    ),
    results,
  ];
}
