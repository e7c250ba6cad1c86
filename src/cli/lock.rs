//! Keeps a second command out of an output folder.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

const LOCK_FILE: &str = ".lagsim-lock";
/// A file that is being written has a name with this prefix and this suffix.
pub const TEMPORARY_PREFIX: &str = ".lagsim-half-written-";
pub const TEMPORARY_SUFFIX: &str = ".tmp";

/// A lock on a folder. The operating system holds the lock, so it is released however the process ends.
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Locks the folder, and clears the half-written files that a killed command left in it. Returns None if
    /// another command holds the lock.
    pub fn take(folder: &Path) -> io::Result<Option<Lock>> {
        // Windows cannot lock a file that is open only to append.
        let mut options = File::options();
        let file = options
            .create(true)
            .truncate(false)
            .read(true)
            .write(true)
            .open(folder.join(LOCK_FILE))?;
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
    name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX)
}
