// Small pieces that several views share.

const classLink = (label) => el("a", { href: `#class/${label}` }, model.classes[label]);
const conceptLink = (concept) => el("a", { href: `#concept/${concept}` }, model.concepts[concept]);

function button(key, label, onclick, attributes = {}) {
  return el("button", { type: "button", "data-key": key, onclick, ...attributes }, label);
}

function heading(title, ...lead) {
  return [el("h1", { tabindex: -1 }, title), lead.length > 0 && el("p.lead", {}, lead)];
}

function section(title, remark, ...content) {
  return el("section", {}, el("h2", {}, title), remark && el("p.remark", {}, remark), content);
}

const picture = (image, alt = "") => el("img", { src: pictures[image], alt });

/** A picture for one class, or a mosaic of four for a group. Nothing without pictures. */
function portrait(classes) {
  if (!pictures) return null;
  const found = classes.map((label) => data.typical[label]).filter((image) => image !== null);
  const count = Math.min(found.length, 4);
  const spread = range(count).map((i) => found[Math.floor((i * found.length) / count)]);
  return el(
    "span.portrait",
    { "data-count": count },
    spread.map((image) => picture(image)),
  );
}

/** The images that "previous" and "next" step through: the list last clicked in. */
let browsing = allImages;

function answerCaption(image) {
  const answer = [el("b", {}, model.classes[images.predicted[image]]), " "];
  return [
    el("span", {}, answer, chance(images.confidence[image])),
    isWrong(image) && el("span.wrong", {}, `✕ labelled ${model.classes[images.labels[image]]}`),
    images.unfamiliar[image] === 1 && el("span", {}, el("i", {}, "unlike the training images")),
  ];
}

const classCaption = (image) => el("span", {}, model.classes[classOf(image)]);

function tile(image, list, caption = answerCaption) {
  const name = images.names[image];
  return el(
    "a.tile",
    { href: `#image/${image}`, title: name, onclick: () => (browsing = list) },
    pictures && picture(image, name),
    caption(image),
    !pictures && el("span.file", {}, name.split("/").at(-1)),
  );
}

/** Items drawn a page at a time, with a button for more. */
function paged(container, items, draw, pageSize) {
  const more = button("more", "", () => {
    const first = container.children.length;
    showMore();
    const added = container.children[first];
    (added.matches("a") ? added : added.querySelector("a, button")).focus();
  });
  function showMore() {
    const start = container.children.length;
    container.append(...items.slice(start, start + pageSize).map((item) => draw(item)));
    const left = items.length - container.children.length;
    more.hidden = left === 0;
    more.textContent = `Show more (${thousands(left)} left)`;
  }
  more.classList.add("more");
  showMore();
  return [container, more];
}

function tiles(list, pageSize, caption) {
  const grid = el(pictures ? "div.tiles" : "div.tiles.plain");
  return paged(grid, list, (image) => tile(image, list, caption), pageSize);
}

/** Says so when the page holds fewer of some images than the data does. */
const heldHere = (held, all) => (held < all ? ` This page holds ${thousands(held)} of them.` : "");

function bar(share, isNegative) {
  return el(isNegative ? "span.bar.negative" : "span.bar", { "--share": Math.abs(share) });
}
