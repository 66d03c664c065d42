// Calls to the server. The token comes from the page's address, and no cookie holds it.

const token = new URLSearchParams(location.search).get("token");

/** Sent with every call. */
export const headers = token ? { Authorization: `Bearer ${token}` } : {};

/** For a picture or a link, which cannot send a header. */
export function address(path, query = {}) {
  const all = String(new URLSearchParams(token ? { ...query, token } : query));
  return all ? `${path}?${all}` : path;
}

/** `status` is 0 where the server could not be reached. */
const refusal = (status, message) => Object.assign(new Error(message), { status });

async function call(path, options = {}) {
  let reply, text;
  try {
    reply = await fetch(path, { ...options, headers: { ...headers, ...options.headers } });
    text = await reply.text();
  } catch {
    throw refusal(0, "whytree is not answering. Is it still running?");
  }
  if (reply.ok) return text;
  const isOurs = reply.headers.get("Content-Type") === "application/json";
  throw refusal(reply.status, isOurs ? JSON.parse(text).detail : `The server failed: ${text}`);
}

export const getText = (path) => call(path);
export const get = async (path) => JSON.parse(await call(path));

export async function post(path, fields = {}) {
  const [type, body] = [{ "Content-Type": "application/json" }, JSON.stringify(fields)];
  return JSON.parse(await call(path, { method: "POST", headers: type, body }));
}

export async function upload(path, file) {
  const body = new FormData();
  body.append("file", file);
  return JSON.parse(await call(path, { method: "POST", body }));
}
