//! The dotted names of settings and results, such as `topic."parcel.scans".partitions`.

use std::fmt;

use crate::error::Problem;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path(pub Vec<String>);

impl Path {
    pub fn of(parts: &[&str]) -> Path {
        Path(parts.iter().map(|&part| part.to_owned()).collect())
    }

    pub fn join(&self, part: &str) -> Path {
        Path(self.0.iter().cloned().chain([part.to_owned()]).collect())
    }

    pub fn parts(&self) -> Vec<&str> {
        self.0.iter().map(String::as_str).collect()
    }

    pub fn parse(text: &str) -> Result<Path, Problem> {
        match Path::split(text.trim()) {
            Some((path, "")) => Ok(path),
            _ => Err(Problem::new(
                format!("`{text}` is not a path"),
                r#"join names with dots and quote a name that holds dots or spaces: topic."parcel.scans".partitions"#,
            )),
        }
    }

    /// Takes a path off the front of `text`.
    pub fn split(mut text: &str) -> Option<(Path, &str)> {
        let mut parts = Vec::new();
        loop {
            let (part, rest) = split_part(text)?;
            parts.push(part);
            match rest.strip_prefix('.') {
                Some(next) if parts.len() < 32 => text = next,
                _ => return Some((Path(parts), rest)),
            }
        }
    }
}

fn is_bare(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || letter == '-'
}

fn split_part(text: &str) -> Option<(String, &str)> {
    if let Some(inside) = text.strip_prefix('\'') {
        return inside.split_once('\'').map(|(part, rest)| (part.to_owned(), rest));
    }
    if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        let part = strings.next()?.ok()?;
        return Some((part, &text[strings.byte_offset()..]));
    }
    let end = text.find(|c: char| !is_bare(c) && !c.is_alphanumeric()).unwrap_or(text.len());
    (end > 0).then(|| (text[..end].to_owned(), &text[end..]))
}

/// The first of `NAME`, `NAME-2` and so on that is not taken.
pub fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut names =
        (1..).map(|nth| if nth == 1 { name.to_owned() } else { format!("{name}-{nth}") });
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

/// Quotes `text` as a TOML string.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, part) in self.0.iter().enumerate() {
            out.write_str(if index == 0 { "" } else { "." })?;
            if !part.is_empty() && part.chars().all(is_bare) {
                out.write_str(part)?;
            } else {
                out.write_str(&quoted(part))?;
            }
        }
        Ok(())
    }
}
