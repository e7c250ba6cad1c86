//! The engine of the static what-if page, for `static/worker.js`.

#![cfg(target_family = "wasm")]

use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = postMessage)]
    fn post_progress(percent: u32);
}

#[wasm_bindgen]
pub fn answer(request: &str) -> String {
    lagsim::__answer(request, post_progress)
}
