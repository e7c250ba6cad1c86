//! One request of the page. The response is a line for each percentage done, and then the reply.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use tokio::sync::{Semaphore, mpsc};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::UnboundedReceiverStream;

use crate::error::Problem;
use crate::scenario::Document;
use crate::units::show;
use crate::what_if::{self, Host};

const MOST_AT_ONCE: usize = 4;
/// How long a request waits for a free slot. A cancelled run frees its slot within this time.
const LONGEST_WAIT: Duration = Duration::from_secs(3);
const LONGEST_WORK: Duration = Duration::from_secs(300);

pub struct Engine {
    served: Option<Arc<Document>>,
    places: Arc<Semaphore>,
}

impl Engine {
    pub fn new(served: Option<Arc<Document>>) -> Engine {
        Engine { served, places: Arc::new(Semaphore::new(MOST_AT_ONCE)) }
    }

    /// Answers one request. The work ends early once nobody reads the `lines`, or after `LONGEST_WORK`.
    fn work(&self, request: &str, lines: &mpsc::UnboundedSender<String>) {
        let began = Instant::now();
        let on_progress = |percent| drop(lines.send(format!("{percent}\n")));
        let check_cancelled = || {
            if lines.is_closed() || began.elapsed() > LONGEST_WORK {
                let what =
                    format!("the page gives up after {}", show::time(LONGEST_WORK.as_secs_f64()));
                return Err(
                    Problem::new(what, "download the scenario, and use the command line").at("")
                );
            }
            Ok(())
        };
        let reply = what_if::answer(
            request,
            &Host::new(self.served.as_deref(), &on_progress, &check_cancelled),
        );
        let _ = lines.send(reply);
    }
}

pub async fn reply(State(engine): State<Arc<Engine>>, request: String) -> Response {
    let place = tokio::time::timeout(LONGEST_WAIT, Arc::clone(&engine.places).acquire_owned());
    let Ok(Ok(place)) = place.await else {
        let busy = format!("lagsim is busy with {MOST_AT_ONCE} runs. Stop one, or try again.");
        return (StatusCode::SERVICE_UNAVAILABLE, busy).into_response();
    };
    let (lines, sent) = mpsc::unbounded_channel();
    tokio::task::spawn_blocking(move || {
        engine.work(&request, &lines);
        drop(place);
    });
    Body::from_stream(UnboundedReceiverStream::new(sent).map(Ok::<_, Infallible>)).into_response()
}
