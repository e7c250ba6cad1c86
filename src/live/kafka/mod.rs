//! A client that can only describe a Kafka cluster. `requests` lists all that it can send.
//!
//! A [`Recorder`] takes samples through a `cluster`, which keeps a `connection` to each broker. In a sample,
//! `groups` reads members and commits, and then `logs` reads the partitions' ends. `ages` and `topics` add
//! what is read less often.

mod ages;
mod cluster;
mod config;
mod connection;
mod decoding;
mod groups;
mod logs;
mod omissions;
mod recorder;
mod requests;
mod sasl;
mod share_offsets;
mod stores;
mod token;
mod topics;

pub use self::config::Config;
pub use self::recorder::Recorder;
