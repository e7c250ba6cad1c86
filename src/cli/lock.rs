//! Keeps a second command out of an output folder.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

const LOCK_FILE: &str = ".lagsim-lock";
/// A file that is being written is named with these, and six random letters or digits between.
pub const TEMPORARY_PREFIX: &str = ".lagsim-";
pub const TEMPORARY_SUFFIX: &str = ".tmp";

/// The operating system holds it, so it ends with the process, however that ends.
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Takes the folder, and clears the half-written files that a killed command left in it.
    /// Returns none if another command has it.
    pub fn take(folder: &Path) -> io::Result<Option<Lock>> {
        let file = File::options().create(true).append(true).open(folder.join(LOCK_FILE))?;
        match file.try_lock() {
            Ok(()) => clear_strays(folder)?,
            Err(TryLockError::WouldBlock) => return Ok(None),
            // Some cluster file systems have no locks, and shards must still run there.
            Err(TryLockError::Error(_)) => {}
        }
        Ok(Some(Lock { _file: file }))
    }
}

fn clear_strays(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(is_temporary) && entry.file_type()?.is_file() {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

fn is_temporary(name: &str) -> bool {
    let is_random = |part: &str| part.len() == 6 && part.bytes().all(|b| b.is_ascii_alphanumeric());
    let Some(rest) = name.strip_prefix(TEMPORARY_PREFIX) else { return false };
    match rest.strip_suffix(TEMPORARY_SUFFIX) {
        Some(part) => is_random(part),
        // Release 0.1.0 wrote no suffix. A plain word, as in `.lagsim-backup`, is the user's.
        None => is_random(rest) && !rest.bytes().all(|b| b.is_ascii_lowercase()),
    }
}
