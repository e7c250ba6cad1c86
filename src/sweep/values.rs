//! The values to try for a path: lists such as `2,4,8`, and ranges such as `1h..6h:30m`.

use super::design::MOST_RUNS;
use crate::error::{Error, Problem};
use crate::scenario::describe::range_at;
use crate::scenario::path::Path;
use crate::scenario::tree::{Node, Origin};
use crate::scenario::{Document, Override};
use crate::units::{self, Unit};

/// The axes of the file's `[sweep.vary]`, followed by each `--vary`. A flag replaces an axis with the same
/// path.
pub fn axes(document: &Document, flags: &[String]) -> Result<Vec<(Path, Vec<Node>)>, Error> {
    let mut lists: Vec<_> = document
        .vary
        .iter()
        .map(|(path, list)| (path.clone(), list.origin.clone(), list.items().to_vec()))
        .collect();
    for flag in flags {
        let Override { path, value } = Override::parse("--vary", flag)?;
        let text = Path::split(flag.trim()).map_or("", |(_, rest)| rest.trim()[1..].trim());
        let items = split_list(text).iter().map(|item| Node::typed(item, &value.origin)).collect();
        lists.retain(|(other, ..)| *other != path);
        lists.push((path, value.origin, items));
    }
    let axis = |(path, origin, items): (Path, Origin, Vec<Node>)| match expand(&path, &items) {
        Ok(values) => Ok((path, values)),
        Err(problem) => Err(document.error_at(&origin, &path, problem)),
    };
    lists.into_iter().map(axis).collect()
}

fn expand(path: &Path, items: &[Node]) -> Result<Vec<Node>, Problem> {
    let mut values: Vec<Node> = Vec::new();
    for item in items {
        let Some(text) = item
            .text()
            .filter(|text| text.contains("..") && text.starts_with(|c: char| c.is_ascii_digit()))
        else {
            values.push(item.clone());
            continue;
        };
        let range = range_at(path, text)?;
        let is_bare = matches!(range.unit, Unit::Count | Unit::Cores) && range.factor == 1.0;
        let is_whole = is_bare && range.low.fract() + range.high.fract() == 0.0;
        let step = range.step.or(is_whole.then_some(1.0)).ok_or_else(|| {
            Problem::new(
                format!("`{text}` has no step"),
                format!("add one, as in {text}:{}", range.text(1.0)),
            )
        })?;
        values.extend(
            range.by(step)?.into_iter().map(|value| Node::typed(&range.text(value), &item.origin)),
        );
        if values.len() > MOST_RUNS {
            return Err(Problem::new(
                format!(
                    "there are more than {} values",
                    crate::units::show::count(MOST_RUNS as f64)
                ),
                "use a narrower range or a larger step",
            ));
        }
    }
    let mut seen = std::collections::BTreeSet::new();
    match values.iter().find(|value| !seen.insert(value.plain())) {
        _ if path.parts() == ["seed"] => Err(Problem::new(
            "`seed` cannot be varied like a setting",
            "use --seeds N, or `seeds` in [sweep]",
        )),
        _ if values.is_empty() => {
            Err(Problem::new("there are no values to try", "list some, as in 2,4,8"))
        }
        Some(twice) => Err(Problem::new(
            format!("`{}` is listed twice", twice.plain()),
            "list each value once",
        )),
        None => Ok(values),
    }
}

/// Splits at commas, but not those in brackets or quotes, or that mark thousands as in `1,600/s`.
fn split_list(text: &str) -> Vec<String> {
    let mut items = vec![String::new()];
    let mut depth = 0;
    let mut quote = None;
    for (at, letter) in text.char_indices() {
        let item = items.last_mut().expect("there is always an item");
        match letter {
            _ if quote == Some(letter) => quote = None,
            '"' | '\'' if quote.is_none() => quote = Some(letter),
            '[' | '{' if quote.is_none() => depth += 1,
            ']' | '}' if quote.is_none() => depth -= 1,
            ',' if quote.is_none() && depth == 0 && !marks_thousands(item, &text[at + 1..]) => {
                items.push(String::new());
                continue;
            }
            _ => {}
        }
        item.push(letter);
    }
    items.retain(|item| !item.trim().is_empty());
    items
}

/// Whether a comma separates thousands. `50,500` is two values, but `1,600/s` and `1,050` are one each: a
/// bare number cannot be listed with a unit, and no value starts with a zero.
fn marks_thousands(before: &str, after: &str) -> bool {
    let digits = after.bytes().take_while(u8::is_ascii_digit).count();
    let has_unit = units::parse_any(
        after.split([',', ':']).next().unwrap_or("").split("..").next().unwrap_or(""),
    )
    .is_some_and(|(_, unit)| unit != Unit::Count);
    before.ends_with(|letter: char| letter.is_ascii_digit())
        && digits == 3
        && (after.starts_with('0') || has_unit)
}
