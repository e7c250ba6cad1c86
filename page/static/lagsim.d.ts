// `page/build` makes `lagsim.js` from `page/wasm`.

export function initSync(engine: { module: WebAssembly.Module }): unknown;
export function answer(request: string): string;
