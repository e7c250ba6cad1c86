//! Reads users' files as text in any encoding, and quotes users' text for shell commands.

use std::io::Read;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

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

/// Reads up to `most_bytes` in a detected encoding, and turns every line ending into `\n`.
pub fn read(source: impl Read, most_bytes: u64) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    source.take(most_bytes + 1).read_to_end(&mut bytes).map_err(|error| unreadable(&error))?;
    if bytes.len() as u64 > most_bytes {
        let what = format!("the file is larger than {}", show::size(most_bytes as f64));
        return Err(Problem::new(what, "check that it is the right file, or cut it down"));
    }
    let (text, ..) = encoding_of(&bytes).decode(&bytes);
    if text.contains('\0') {
        return Err(Problem::new("the file is not text", "save it as UTF-8 text"));
    }
    let text = text.replace("\r\n", "\n");
    drop(bytes);
    Ok(text.replace('\r', "\n"))
}

/// Quotes `word` as one argument of a POSIX shell.
pub fn shell_word(word: &str) -> String {
    let is_plain =
        word.chars().all(|letter| letter.is_alphanumeric() || "-_./=,:%+".contains(letter));
    if is_plain && !word.is_empty() {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    // The hint makes a lone `µ` or `é` read as Windows-1252. With no hint, `5µs` reads as Chinese.
    detector.guess(Some(b"de"), Utf8Detection::Allow)
}

fn unreadable(error: &std::io::Error) -> Problem {
    Problem::new(format!("cannot read the file: {error}"), "check its name and permissions")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_from_windows_keeps_its_letters() {
        let late = format!("{}1\u{a0}234", "0;1\n".repeat(1 << 18));
        for text in ["Zeit;köln", "service = '5µs'", "£5", "naïve", "a – b", "é", &late] {
            for bytes in [text.as_bytes(), &encoding_rs::WINDOWS_1252.encode(text).0] {
                assert_eq!(super::read(bytes, u64::MAX - 1).ok().as_deref(), Some(text));
            }
        }
    }
}
