//! Mistakes in what the user gave us: where, what, and the fix.

use std::fmt;

use crate::secrets;

/// Everything that is wrong with an input. Printing the error gives each mistake's place and fix.
#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub(crate) mistakes: Vec<Mistake>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mistake {
    /// `file:line`, a file, or the flag that gave the value.
    pub place: String,
    /// The line of the scenario's text, if the mistake is there.
    pub line: Option<usize>,
    pub key: String,
    /// The offending line, where it is safe and useful to repeat.
    pub quote: Option<String>,
    pub problem: Problem,
}

/// What is wrong and how to fix it, without a place. [`Problem::at`] adds the place.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub what: String,
    pub fix: String,
}

impl Problem {
    pub fn new(what: impl Into<String>, fix: impl Into<String>) -> Problem {
        Problem { what: what.into(), fix: fix.into() }
    }

    /// `word` is not among the `known` names of its kind.
    pub fn unknown<S: AsRef<str>>(kind: &str, word: &str, known: &[S]) -> Problem {
        let fix = match closest(word, known) {
            Some(near) => format!("did you mean `{near}`?"),
            None if known.is_empty() => format!("there is no {kind} to choose from; add one"),
            None => format!("choose from {}", listed(known)),
        };
        Problem::new(format!("unknown {kind} `{word}`"), fix)
    }

    pub fn at(self, place: impl fmt::Display) -> Error {
        let place = place.to_string();
        Mistake { place, line: None, key: String::new(), quote: None, problem: self }.into()
    }
}

/// Every error is made here, so that no error repeats a secret from the user's input.
impl From<Mistake> for Error {
    fn from(mut mistake: Mistake) -> Error {
        let Mistake { place, key, quote, problem, .. } = &mut mistake;
        for text in [place, key, &mut problem.what, &mut problem.fix].into_iter().chain(quote) {
            *text = secrets::hidden(text);
        }
        Error { mistakes: vec![mistake] }
    }
}

impl Error {
    /// Merges errors into one, with up to a hundred distinct mistakes. Returns `None` if there is no mistake.
    pub(crate) fn all_of(errors: impl IntoIterator<Item = Error>) -> Option<Error> {
        let mut mistakes = Vec::new();
        for mistake in errors.into_iter().flat_map(|error| error.mistakes) {
            if mistakes.len() < 100 && !mistakes.contains(&mistake) {
                mistakes.push(mistake);
            }
        }
        (!mistakes.is_empty()).then_some(Error { mistakes })
    }
}

/// The known name that `word` most likely stands for, Kafka's dotted spellings included.
pub fn closest<'a, S: AsRef<str>>(word: &str, known: &'a [S]) -> Option<&'a str> {
    let plain = |name: &str| {
        let name = name.to_lowercase().replace(['.', '-', ' '], "_");
        name.strip_suffix("_ms").unwrap_or(&name).replace('_', "")
    };
    let word = plain(&word.chars().take(100).collect::<String>());
    let scored = known.iter().map(|name| {
        let other = plain(name.as_ref());
        let begins = word.len().min(other.len()) >= 4
            && (other.starts_with(&word) || word.starts_with(&other));
        let distance = strsim::osa_distance(&word, &other);
        let near = distance <= word.len().max(other.len()) / 3;
        ((!near, distance), near || begins, name.as_ref())
    });
    scored.filter(|(_, fits, _)| *fits).min_by_key(|(rank, ..)| *rank).map(|(.., name)| name)
}

/// Names in backquotes, cut short when there are very many.
pub fn listed<S: AsRef<str>>(names: &[S]) -> String {
    const MOST: usize = 40;
    let mut shown: Vec<_> = names.iter().take(MOST).map(|n| format!("`{}`", n.as_ref())).collect();
    if names.len() > MOST {
        shown.push(format!("and {} more", names.len() - MOST));
    }
    shown.join(", ")
}

/// `text` on one line, with nothing in it that a terminal or XML would act on.
pub fn printable(text: &str) -> String {
    let unsafe_letter = |letter: char| letter.is_control() || "\u{fffe}\u{ffff}".contains(letter);
    text.replace(unsafe_letter, " ")
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Mistake { place, key, quote, problem, .. }) in self.mistakes.iter().enumerate()
        {
            let gap = if index == 0 { "" } else { "\n\n" };
            let key = if key.is_empty() { String::new() } else { format!("{key}: ") };
            write!(out, "{gap}error: {}", printable(&format!("{place}: {key}{}", problem.what)))?;
            if let Some(quote) = quote {
                write!(out, "\n     | {}", printable(quote))?;
            }
            write!(out, "\n  fix: {}", printable(&problem.fix))?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}
