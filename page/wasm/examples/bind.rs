//! Writes the JavaScript that calls the engine: `bind WASM FOLDER`. It stands in for the `wasm-bindgen`
//! command, whose version would have to match `Cargo.lock`. As a binary, it would confuse `cargo install --git`.

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, wasm, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: bind WASM FOLDER".into());
    };
    Bindgen::new()
        .input_path(wasm)
        .web(true)?
        .out_name("lagsim")
        .remove_name_section(true)
        .generate(folder)?;
    Ok(())
}
