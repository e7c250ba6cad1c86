//! Views of results: terminal text, CSV, charts and pages. Each returns bytes, and writes no file.

pub mod chart;
pub mod csv;
pub mod junit;
pub mod page;
pub mod run;
pub mod table;

/// A file's name and content.
pub type File = (String, Vec<u8>);
