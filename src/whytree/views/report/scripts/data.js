// The page's data, unpacked. `packing.py` and `data.py` write it.

const TYPED_ARRAYS = {
  float32: Float32Array,
  int16: Int16Array,
  uint16: Uint16Array,
  uint8: Uint8Array,
};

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

const data = await unpacked(byId("data").textContent);
const { model, figures, images, pictures } = data;
const allImages = range(images.names.length);

const isWrong = (image) =>
  images.labels[image] >= 0 && images.labels[image] !== images.predicted[image];
const classOf = (image) =>
  images.labels[image] >= 0 ? images.labels[image] : images.predicted[image];

/** An image's row of `packing.score_table`. */
function scoreRow(image) {
  const { low, step, levels } = images.scores;
  return Float64Array.from(low, (base, i) => base + step[i] * levels[image * low.length + i]);
}

/** The images that score highest on a concept and those that score lowest. */
function extremesOf(concept) {
  const count = images.extremes.length / model.concepts.length / 2;
  const both = [...images.extremes.subarray(2 * concept * count, 2 * (concept + 1) * count)];
  return { highest: both.slice(0, count), lowest: both.slice(count) };
}
