// Sends each request to a worker that runs the engine as WebAssembly. A run is cancelled by ending its worker.

const compiled = fetch("lagsim_bg.wasm").then(async (response) => WebAssembly.compile(await response.arrayBuffer()));
/** @type {Worker[]} */
const idle = [];

/** @param {WebAssembly.Module} module */
function newWorker(module) {
  const worker = new Worker("worker.js", { type: "module" });
  worker.postMessage(module);
  return worker;
}

/** @type {import("../types").Send} */
export async function send(request, hear, signal) {
  const module = await compiled;
  signal.throwIfAborted();
  const worker = idle.pop() ?? newWorker(module);
  return new Promise((resolve, reject) => {
    /** @param {unknown} reason */
    const end = (reason) => {
      worker.terminate();
      reject(reason);
    };
    const cancel = () => end(signal.reason);
    signal.addEventListener("abort", cancel);
    worker.onerror = () => end(new Error("The engine stopped, perhaps for lack of memory. Try the scenario with `lagsim run`."));
    worker.onmessage = (/** @type {MessageEvent<number | string>} */ { data }) => {
      if (typeof data === "number") return hear(data);
      signal.removeEventListener("abort", cancel);
      idle.push(worker);
      resolve(data);
    };
    worker.postMessage(request);
  });
}
