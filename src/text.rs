//! Users' files as text.

use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, WINDOWS_1252};

use crate::error::{Error, Problem};
use crate::units::show;

#[cfg(feature = "files")]
pub fn read_file(path: &Path, most_bytes: u64) -> Result<String, Error> {
    let file = std::fs::File::open(path).map_err(|error| unreadable(&error).at(path.display()))?;
    read(file, most_bytes).map_err(|problem| problem.at(path.display()))
}

#[cfg(not(feature = "files"))]
pub fn read_file(path: &Path, _most_bytes: u64) -> Result<String, Error> {
    let fix = "write the values in the scenario, or build lagsim with its `files` feature";
    Err(Problem::new("this build reads no files", fix).at(path.display()))
}

/// Decodes by the byte-order mark, or else as UTF-8, or else as Windows-1252. Lines end in `\n`.
pub fn read(source: impl Read, most_bytes: u64) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    source.take(most_bytes + 1).read_to_end(&mut bytes).map_err(|error| unreadable(&error))?;
    if bytes.len() as u64 > most_bytes {
        let what = format!("the file is larger than {}", show::size(most_bytes as f64));
        return Err(Problem::new(what, "check that it is the right file, or cut it down"));
    }
    let unmarked: &Encoding =
        if str::from_utf8(&bytes).is_ok() { encoding_rs::UTF_8 } else { WINDOWS_1252 };
    let (text, ..) = unmarked.decode(&bytes);
    if text.contains('\0') {
        return Err(Problem::new("the file is not text", "save it as UTF-8 text"));
    }
    let text = text.replace("\r\n", "\n");
    drop(bytes);
    Ok(text.replace('\r', "\n"))
}

fn unreadable(error: &std::io::Error) -> Problem {
    Problem::new(format!("cannot read the file: {error}"), "check its name and permissions")
}
