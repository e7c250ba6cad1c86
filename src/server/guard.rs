//! Keeps other sites out. A page elsewhere can send requests to 127.0.0.1,
//! or point its own host name at that address (DNS rebinding).

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

/// The rest of the content security policy is in `index.html`.
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, "frame-ancestors 'none'"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

pub async fn guard(State(port): State<u16>, request: Request, next: Next) -> Response {
    let mut response = if is_from_the_page(request.headers(), port) {
        next.run(request).await
    } else {
        (
            StatusCode::FORBIDDEN,
            format!("lagsim answers only its own page, at http://127.0.0.1:{port}/"),
        )
            .into_response()
    };
    response
        .headers_mut()
        .extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn is_from_the_page(headers: &HeaderMap, port: u16) -> bool {
    let Some(host) = headers.get(header::HOST).and_then(|host| host.to_str().ok()) else {
        return false;
    };
    // Browsers leave out the port if it is 80.
    let (name, own_port) = host.split_once(':').unwrap_or((host, "80"));
    let is_ours = matches!(name, "127.0.0.1" | "localhost") && own_port == port.to_string();
    is_ours
        && headers.get_all(header::ORIGIN).iter().all(|origin| *origin == format!("http://{host}"))
}
