// A scenario in an address's fragment, which browsers send to no server: `#1=` and deflated JSON in base64url.
/** @import { Source } from "./types" */
import { toBase64 } from "./dom.js";

const PREFIX = "#1=";
/** Twice the largest scenario and its pin, which leaves room for JSON's escapes. */
const MOST_BYTES = 4 << 20;

/**
 * @param {Source} source
 * @param {Source | null} pinned
 */
export async function toFragment(source, pinned) {
  const packed = new Blob([JSON.stringify({ ...source, pinned: pinned ?? undefined })]).stream().pipeThrough(new CompressionStream("deflate"));
  const base64 = await toBase64(await new Response(packed).blob());
  return PREFIX + base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/**
 * @param {string} fragment
 * @returns {Promise<{ source: Source, pinned: Source | null }>}
 */
export async function fromFragment(fragment) {
  try {
    const linked = JSON.parse(await unpack(fragment.slice(PREFIX.length)));
    const source = asSource(linked);
    if (fragment.startsWith(PREFIX) && source) return { source, pinned: asSource(linked.pinned ?? {}) };
  } catch {
    // Whatever is wrong with the link, the remedy is the same.
  }
  throw new Error("This link holds no scenario that can be read. It may have been cut short; ask for it again, or for the file.");
}

/** @param {Source} fields */
function asSource({ name, text, variant }) {
  return [name, text, variant].every((field) => typeof field === "string") ? { name, text, variant } : null;
}

/** @param {string} base64url */
async function unpack(base64url) {
  const bytes = Uint8Array.from(atob(base64url.replaceAll("-", "+").replaceAll("_", "/")), (letter) => letter.charCodeAt(0));
  const reader = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")).getReader();
  const parts = [];
  let size = 0;
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    size += next.value.length;
    if (size > MOST_BYTES) throw new Error("too large");
    parts.push(next.value);
  }
  return new Blob(parts).text();
}
