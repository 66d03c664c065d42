// The data on show, and what the page that shows it provides. `views/report/` writes the data.

import { descending, range, sum } from "./dom.js";

/**
 * The report and the web app each fill this in. An image is its row in the data; concepts,
 * classes and groups go by name. Each `...Actions` returns the controls to put beside its subject.
 */
export const host = {
  /** The address of a picture, `large` or for a tile. Null if there are no pictures. */
  picture: null, // (image, large) => address
  /** What `photo_details` gives for an image, or a promise of it. */
  details: null, // (image) => details
  reasonActions: () => null, // (concept, subject); the subject's `image` is null for an upload
  answerActions: () => null, // (subject)
  pictureTools: () => null, // (stage, subject); `stage` is exactly the picture's rectangle
  tileActions: () => null, // (image), among the mistakes
  conceptActions: () => null, // (concept, className); a class is given in its own entry
  classActions: () => null, // (className)
  groupActions: () => null, // (group)
  isStruck: () => false, // (concept, className); a class of null means everywhere
  /** What follows each view's name in the window's title. */
  title: "whytree",
};

const TYPED_ARRAYS = { float32: Float32Array, uint16: Uint16Array, uint8: Uint8Array };

async function inflated({ dtype, base64 }) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new TYPED_ARRAYS[dtype](await new Response(stream).arrayBuffer());
}

async function unpacked(json) {
  const pending = [];
  const root = JSON.parse(json, function (key, value) {
    if (value?.dtype) pending.push(inflated(value).then((array) => (this[key] = array)));
    return value;
  });
  await Promise.all(pending);
  return root;
}

/** Only `load` sets these. An import is a live view of them, so it follows each new model. */
export let data, model, figures, images;
/** For each class, its steps from the root down, as `{ node, branch }`. */
export let paths;
/** Numbers of images and nodes. The mistakes come most confident first. */
export let allImages, allNodes, mistakes;

/** Take the JSON text of a model and its images, in place of any earlier data. */
export async function load(json) {
  data = await unpacked(json);
  ({ model, figures, images } = data);
  paths = model.classes.map(() => []);
  model.nodes.forEach(({ branches }, node) =>
    branches.forEach(({ classes }, branch) =>
      classes.forEach((label) => paths[label].push({ node, branch })),
    ),
  );
  allNodes = range(model.nodes.length);
  allImages = range(images?.length ?? 0);
  const wrong = allImages.filter((image) => images[image].wrong);
  mistakes = descending(wrong, (image) => images[image].confidence);
}

/** An image's labels or, for want of any, the model's answers. */
export const classesOf = (image) =>
  images[image].labels.length > 0 ? images[image].labels : images[image].answers;
export const classesAt = (node) => model.nodes[node].branches.flatMap(({ classes }) => classes);
export const groupNames = () => model.nodes.map(({ name }) => name);
export const classNames = (classes) => classes.map((label) => model.classes[label]).join(", ");

/** The share of these classes' training images that show a concept. Null if it is not known. */
export function seenRate(concept, classes) {
  const percentIn = (label) => model.seenPercent[label * model.concepts.length + concept];
  return model.seenPercent && sum(classes.map(percentIn)) / classes.length / 100;
}
