//! An output folder. It keeps a list of the files that lagsim wrote, and touches no others.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::lock::{Lock, TEMPORARY_PREFIX, TEMPORARY_SUFFIX};
use crate::error::{Error, Problem};
use crate::render::File;
use crate::render::chart::{self, Chart, Look};
use crate::render::page::Page;
use crate::sweep::record;

const LIST: &str = ".lagsim-files";

pub struct Folder {
    pub path: PathBuf,
    own: BTreeSet<String>,
    _lock: Lock,
}

pub fn unwritable(path: &Path, error: &io::Error) -> Error {
    let fix = match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
            "free some space, or write elsewhere"
        }
        _ => "choose a place that you can write to",
    };
    Problem::new(format!("cannot write: {error}"), fix).at(path.display())
}

/// A reader such as `head` closes its pipe once it has all that it wants, which is no error.
pub fn unless_pipe_closed(written: io::Result<()>) -> io::Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

/// Writes a file whole or not at all.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let write = || {
        let folder =
            path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .prefix(TEMPORARY_PREFIX)
            .suffix(TEMPORARY_SUFFIX)
            .make_in(folder, |path| std::fs::File::create_new(path))?;
        file.as_file_mut().write_all(bytes)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| unwritable(path, &error))
}

impl Folder {
    /// Makes the folder, locks it and proves it writable, so that a long run does not find out at
    /// its end. The command's `inputs` must not be among the files that it may replace.
    pub fn open(path: PathBuf, inputs: &[PathBuf]) -> Result<Folder, Error> {
        std::fs::create_dir_all(&path).map_err(|error| unwritable(&path, &error))?;
        let Some(lock) = Lock::take(&path).map_err(|error| unwritable(&path, &error))? else {
            return Err(Problem::new(
                "this folder is in use by another lagsim command",
                "wait for that one to end, or choose another --out",
            )
            .at(path.display()));
        };
        let listed = std::fs::read_to_string(path.join(LIST)).unwrap_or_default();
        let is_plain = |name: &&str| Path::new(name).file_name().is_some_and(|last| last == *name);
        let own = listed.lines().filter(is_plain).map(str::to_owned).collect();
        let folder = Folder { path, own, _lock: lock };
        let is_input = |own: &PathBuf| {
            inputs
                .iter()
                .flat_map(|input| input.canonicalize())
                .any(|input| own.canonicalize().is_ok_and(|own| own == input))
        };
        if let Some(file) = folder.own.iter().map(|name| folder.path.join(name)).find(is_input) {
            return Err(Problem::new(
                "this input would be replaced by the new results",
                "copy it elsewhere, or choose another --out",
            )
            .at(file.display()));
        }
        folder.save_list()?;
        Ok(folder)
    }

    /// Refuses these names if one is a file of the user's.
    pub fn check_free(&self, names: &[&str]) -> Result<(), Error> {
        for &name in names {
            let path = self.path.join(name);
            if !self.own.contains(name) && path.symlink_metadata().is_ok() {
                return Err(Problem::new(
                    "lagsim did not write this file, and will not replace it",
                    "move it, or choose another --out",
                )
                .at(path.display()));
            }
        }
        Ok(())
    }

    /// Takes these names for lagsim, just before it writes them.
    pub fn claim(&mut self, names: &[&str]) -> Result<(), Error> {
        self.check_free(names)?;
        self.own.extend(names.iter().map(|&name| name.to_owned()));
        self.save_list()
    }

    /// Writes `files`, and removes what an earlier run left, but for the names to `keep`.
    pub fn replace(&mut self, files: &[File], keep: &[&str]) -> Result<(), Error> {
        self.claim(&files.iter().map(|file| file.0.as_str()).collect::<Vec<_>>())?;
        let is_stale = |name: &String| {
            !keep.contains(&name.as_str()) && !files.iter().any(|file| file.0 == *name)
        };
        for name in self.own.extract_if(.., is_stale) {
            let path = self.path.join(name);
            match std::fs::remove_file(&path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(unwritable(&path, &error));
                }
                _ => {}
            }
        }
        files.iter().try_for_each(|(name, bytes)| write_whole(&self.path.join(name), bytes))?;
        self.save_list()
    }

    /// Writes a page with its charts, and `more` texts by their names. A sweep's runs in the folder stay.
    pub fn write_report(
        &mut self,
        page: &Page,
        charts: &[Chart],
        look: &Look,
        more: &[(&str, &str)],
    ) -> Result<(), Error> {
        let markdown = page.to_markdown(charts);
        let html = page.to_html(charts, look);
        let texts = [("report.md", markdown.as_str()), ("report.html", html.as_str())];
        let mut files = chart::files(charts, look);
        files.extend(more.iter().chain(&texts).map(|&(name, text)| (name.to_owned(), text.into())));
        self.replace(&files, &[record::FILE, record::PREVIOUS])
    }

    fn save_list(&self) -> Result<(), Error> {
        write_whole(
            &self.path.join(LIST),
            self.own.iter().map(|name| format!("{name}\n")).collect::<String>().as_bytes(),
        )
    }
}

/// A JUnit report may replace an older one, but nothing else.
pub fn check_junit(path: &Path) -> Result<(), Error> {
    let old = if path.is_file() { crate::text::read_file(path, 1 << 26)? } else { String::new() };
    if !old.trim().is_empty() && !old.contains("<testsuite") {
        return Err(Problem::new(
            "this file is no JUnit report, and will not be replaced",
            "give --junit another name",
        )
        .at(path.display()));
    }
    Ok(())
}

pub fn write_junit(path: &Path, xml: &str) -> Result<(), Error> {
    check_junit(path)?;
    // A link, or a device such as /dev/stdout, is written through and not replaced.
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return unless_pipe_closed(std::fs::write(path, xml))
            .map_err(|error| unwritable(path, &error));
    }
    write_whole(path, xml.as_bytes())
}
