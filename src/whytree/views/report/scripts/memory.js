// What the reader has done in each view, kept through Back and a reload.

/** A browser may refuse storage. The page then remembers only until it is reloaded. */
export function stored(storage, key) {
  try {
    return JSON.parse(window[storage].getItem(key));
  } catch {
    return null;
  }
}

export function store(storage, key, value) {
  try {
    window[storage].setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

const MEMORY_KEY = `whytree memory ${location.pathname}`;

/** `places` holds each address's state, and `browsing` what "previous" and "next" step through. */
export const memory = stored("sessionStorage", MEMORY_KEY) ?? { places: {}, unfolded: {} };

/** The state of the view on show. It holds plain JSON, and names concepts, as a refit keeps names. */
export let place = {};

export function enterPlace(address) {
  place = memory.places[address] ??= {};
}

export const saveMemory = () => store("sessionStorage", MEMORY_KEY, memory);
