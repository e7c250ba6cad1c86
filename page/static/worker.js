// The first message is the compiled engine, and each later one is a request.

import { answer, initSync } from "./lagsim.js";

onmessage = (/** @type {MessageEvent<WebAssembly.Module | string>} */ { data }) => {
  if (typeof data === "string") postMessage(answer(data));
  else initSync({ module: data });
};
