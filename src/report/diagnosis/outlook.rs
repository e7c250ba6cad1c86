//! Where a backlog is heading.

use super::finding::Kind;

/// The part of a finding that says whether the backlog grows or drains, whatever the cause.
pub struct Outlook {
    pub kind: Kind,
    pub title: &'static str,
    pub evidence: String,
}
