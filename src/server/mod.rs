//! The what-if page over HTTP, on the loopback address alone.

mod ask;
mod files;
mod guard;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::middleware;
use axum::routing::post;
use axum::serve::ListenerExt;

use self::ask::Engine;
use crate::error::{Error, Problem};
use crate::scenario::Document;

/// Room for an import of 20 MB in base64.
const MOST_BYTES: usize = 28_000_000;

pub struct Server {
    listener: TcpListener,
    port: u16,
    served: Option<Arc<Document>>,
}

impl Server {
    pub fn bind(port: u16, served: Option<Arc<Document>>) -> Result<Server, Error> {
        let refusal = |error: std::io::Error| {
            let what = match error.kind() {
                ErrorKind::AddrInUse => {
                    format!("port {port} is in use, perhaps by another `lagsim serve`")
                }
                _ => format!("cannot listen on port {port}: {error}"),
            };
            Problem::new(what, "choose another port, or take any free port with --port 0")
                .at("--port")
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(refusal)?;
        let port = listener.local_addr().map_err(refusal)?.port();
        Ok(Server { listener, port, served })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    /// Serves requests, and returns only if the server fails.
    pub fn run(self) -> Result<(), Error> {
        let address = self.address();
        let routes = files::routes()
            .route("/ask", post(ask::reply).with_state(Arc::new(Engine::new(self.served))))
            .layer(DefaultBodyLimit::max(MOST_BYTES))
            .layer(middleware::from_fn_with_state(self.port, guard::guard));
        let serve = async {
            self.listener.set_nonblocking(true)?;
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            // Without this, a reply waits for the browser to acknowledge the last line of progress.
            axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes).await
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.and_then(|runtime| runtime.block_on(serve)).map_err(|error| {
            Problem::new(format!("the server stopped: {error}"), "start it again").at(address)
        })
    }
}
