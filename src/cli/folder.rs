//! An output folder. lagsim replaces or removes a file in it only if the file is still as lagsim wrote it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::lock::{Lock, TEMPORARY_PREFIX, TEMPORARY_SUFFIX};
use super::manifest::{self, Author, Manifest};
use crate::error::{Error, Problem};
use crate::render::File;
use crate::render::chart::{self, Chart, Look};
use crate::render::page::Page;
use crate::sweep::record;

pub struct Folder {
    pub path: PathBuf,
    manifest: Manifest,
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
    /// Makes the folder, locks it and proves it writable, so that a long run does not fail at its end.
    /// Refuses a folder in which the command could replace one of its own `inputs`.
    pub fn open(path: PathBuf, inputs: &[PathBuf]) -> Result<Folder, Error> {
        std::fs::create_dir_all(&path).map_err(|error| unwritable(&path, &error))?;
        let Some(lock) = Lock::take(&path).map_err(|error| unwritable(&path, &error))? else {
            return Err(Problem::new(
                "this folder is in use by another lagsim command",
                "wait for that command to end, or choose another --out",
            )
            .at(path.display()));
        };
        let folder = Folder { manifest: Manifest::read(&path), path, _lock: lock };
        let is_input = |own: &PathBuf| {
            inputs
                .iter()
                .flat_map(|input| input.canonicalize())
                .any(|input| own.canonicalize().is_ok_and(|own| own == input))
        };
        let mut own = folder.manifest.names();
        own.retain(|name| folder.manifest.author_of(name) == Author::Lagsim);
        if let Some(file) = own.iter().map(|name| folder.path.join(name)).find(is_input) {
            return Err(Problem::new(
                "this input would be replaced by the new results",
                "copy it elsewhere, or choose another --out",
            )
            .at(file.display()));
        }
        folder.save_manifest()?;
        Ok(folder)
    }

    /// Refuses these names if one is a file of the user's, or a file that the user has edited.
    pub fn check_free(&self, names: &[&str]) -> Result<(), Error> {
        for &name in names {
            let what = match self.manifest.author_of(name) {
                Author::Nobody | Author::Lagsim => continue,
                Author::Editor => {
                    "this file may have been edited since lagsim wrote it, so lagsim will not replace it"
                }
                Author::User => "lagsim did not write this file, and will not replace it",
            };
            let fix = "move or delete the file, or choose another --out";
            return Err(Problem::new(what, fix).at(self.path.join(name).display()));
        }
        Ok(())
    }

    /// Gives one of lagsim's files another name.
    pub fn rename(&mut self, from: &str, to: &str) -> Result<(), Error> {
        self.check_free(&[to])?;
        let [old, new] = [from, to].map(|name| self.path.join(name));
        self.manifest.add(to, &std::fs::read(&old).map_err(|error| unwritable(&old, &error))?);
        self.save_manifest()?;
        std::fs::rename(&old, &new).map_err(|error| unwritable(&new, &error))
    }

    /// Writes `files`, and removes what an earlier command wrote. The names in `keep` stay, and so do edited
    /// files.
    pub fn replace(&mut self, files: &[File], keep: &[&str]) -> Result<(), Error> {
        let names: Vec<_> = files.iter().map(|file| file.0.as_str()).collect();
        self.check_free(&names)?;
        // List the new files first, so that if this command is killed, the next one knows them as lagsim's.
        files.iter().for_each(|(name, bytes)| self.manifest.add(name, bytes));
        self.save_manifest()?;
        for name in self.manifest.names() {
            if !names.contains(&name.as_str()) && !keep.contains(&name.as_str()) {
                self.remove(&name)?;
            }
        }
        for (name, bytes) in files {
            write_whole(&self.path.join(name), bytes)?;
            self.manifest.forget(name);
            self.manifest.add(name, bytes);
        }
        self.save_manifest()
    }

    fn remove(&mut self, name: &str) -> Result<(), Error> {
        let path = self.path.join(name);
        match self.manifest.author_of(name) {
            Author::Lagsim => {
                std::fs::remove_file(&path).map_err(|error| unwritable(&path, &error))?
            }
            Author::Editor => return Ok(()),
            Author::Nobody | Author::User => {}
        }
        self.manifest.forget(name);
        Ok(())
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

    fn save_manifest(&self) -> Result<(), Error> {
        write_whole(&self.path.join(manifest::FILE), self.manifest.text().as_bytes())
    }
}

/// Refuses a `path` that holds anything but an older JUnit report.
pub fn check_junit(path: &Path) -> Result<(), Error> {
    let old = if path.is_file() { crate::text::read_file(path, 1 << 26)? } else { String::new() };
    if !old.trim().is_empty() && !old.contains("<testsuite") {
        return Err(Problem::new(
            "this file is not a JUnit report, and will not be replaced",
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
