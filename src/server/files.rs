//! The page's own files, which are built into the binary. No path leads to the disk.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! scripts {
    ($($name:literal,)*) => {
        [$((concat!("/", $name), include_str!(concat!("../../page/", $name)))),*]
    };
}

const SCRIPTS: &[(&str, &str)] = &scripts![
    "advice.js",
    "ask.js",
    "chart.js",
    "controls.js",
    "dom.js",
    "editor.js",
    "engine.js",
    "event-dialog.js",
    "import-dialog.js",
    "link.js",
    "main.js",
    "results.js",
    "session.js",
    "task.js",
    "workbench.js",
];

pub fn routes() -> Router {
    let file = |kind: &str, text: &'static str| {
        get(([(CONTENT_TYPE, format!("text/{kind}; charset=utf-8"))], text))
    };
    let routes = Router::new()
        .route("/", file("html", include_str!("../../page/index.html")))
        .route("/style.css", file("css", include_str!("../../page/style.css")));
    SCRIPTS.iter().fold(routes, |routes, (path, text)| routes.route(path, file("javascript", text)))
}
