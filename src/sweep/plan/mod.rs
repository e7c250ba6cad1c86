//! Searches for a design that passes the checks.

pub mod bound;
