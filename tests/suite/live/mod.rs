//! Live sources, against mocks on 127.0.0.1. `benches/kafka-lab/live.py` does the same against real servers, with TLS and logins.

mod broker;
mod kafka;
mod prometheus;
