// Sends requests to `lagsim serve`. The static form has `static/engine.js` in its place.

/**
 * Each line of the response is a percentage, but for the last, which is the reply.
 * @type {import("./types").Send}
 */
export async function send(request, hear, signal) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch("ask", { method: "POST", headers, body: request, signal }).catch(() => {
    throw new Error("There is no answer from `lagsim serve`. See that it is still running.");
  });
  if (!response.ok || !response.body) throw new Error(await response.text());
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let last = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (last + part.value).split("\n");
    last = lines.pop() ?? "";
    lines.forEach((line) => hear(Number(line)));
  }
  if (last === "") throw new Error("`lagsim serve` gave no answer. Its terminal may say why.");
  return last;
}
