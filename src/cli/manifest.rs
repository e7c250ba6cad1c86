//! `.lagsim-files`: the files that lagsim wrote in a folder, each with a checksum of what it wrote.
//!
//! A line is a file's name, a tab and the checksum. A file whose bytes have another checksum has been
//! edited, and belongs to the user.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::sweep::record;

pub const FILE: &str = ".lagsim-files";
/// Takes the place of a checksum for `runs.jsonl`, which a killed sweep leaves at any length. A sweep reads
/// that file, and keeps every run in it.
const GROWING: &str = "growing";

pub struct Manifest {
    folder: PathBuf,
    /// Names and checksums. While a file is being replaced, its old and its new checksum are both here.
    entries: BTreeSet<(String, String)>,
}

/// Who wrote the file of a given name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    /// There is no such file.
    Nobody,
    Lagsim,
    /// lagsim wrote the file, and it has changed since.
    Editor,
    User,
}

impl Manifest {
    pub fn read(folder: &Path) -> Manifest {
        let text = fs::read_to_string(folder.join(FILE)).unwrap_or_default();
        let entry = |line: &str| match line.split_once('\t') {
            Some((name, sum)) => (name.to_owned(), sum.to_owned()),
            None => (line.to_owned(), checksum_of_unsummed(folder, line).unwrap_or_default()),
        };
        let is_in_the_folder = |(name, _): &(String, String)| {
            Path::new(name).file_name().is_some_and(|last| last == name.as_str())
        };
        let entries = text.lines().map(entry).filter(is_in_the_folder).collect();
        Manifest { folder: folder.to_owned(), entries }
    }

    pub fn text(&self) -> String {
        self.entries.iter().map(|(name, sum)| format!("{name}\t{sum}\n")).collect()
    }

    pub fn names(&self) -> BTreeSet<String> {
        self.entries.iter().map(|entry| entry.0.clone()).collect()
    }

    pub fn author_of(&self, name: &str) -> Author {
        let path = self.folder.join(name);
        let Ok(found) = path.symlink_metadata() else { return Author::Nobody };
        let sums = self.entries.iter().filter(|entry| entry.0 == name);
        let sums: Vec<_> = sums.map(|entry| entry.1.as_str()).collect();
        if sums.is_empty() || !found.is_file() {
            return Author::User;
        }
        let is_unchanged = sums.contains(&GROWING)
            || fs::read(path).is_ok_and(|bytes| sums.contains(&checksum(&bytes).as_str()));
        if is_unchanged { Author::Lagsim } else { Author::Editor }
    }

    /// Records that lagsim is about to write `bytes`. The file's present checksum stays listed too.
    pub fn add(&mut self, name: &str, bytes: &[u8]) {
        let sum = if name == record::FILE { GROWING.to_owned() } else { checksum(bytes) };
        self.entries.insert((name.to_owned(), sum));
    }

    pub fn forget(&mut self, name: &str) {
        self.entries.retain(|entry| entry.0 != name);
    }
}

fn checksum(bytes: &[u8]) -> String {
    format!("{:08x}-{}", crc32fast::hash(bytes), bytes.len())
}

/// The checksum for a file that a release up to 0.2.0 listed by name alone. The file counts as unchanged if
/// it is no newer than the list. A scenario always counts as edited, because users edit scenarios and the
/// list may have been saved since.
fn checksum_of_unsummed(folder: &Path, name: &str) -> Option<String> {
    if name == record::FILE {
        return Some(GROWING.to_owned());
    }
    let modified = |name: &str| folder.join(name).metadata().and_then(|file| file.modified()).ok();
    let is_unchanged = !name.ends_with(".toml") && modified(name)? <= modified(FILE)?;
    is_unchanged.then(|| fs::read(folder.join(name)).ok().map(|bytes| checksum(&bytes)))?
}
