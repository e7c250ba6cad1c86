//! Settings that are changed from outside the file, as by `--set`.

use super::path::Path;
use super::tree::{Node, Origin, Value};
use crate::error::{Error, Problem};

#[derive(Clone, Debug)]
pub struct Override {
    pub path: Path,
    pub value: Node,
}

impl Override {
    pub fn seed(seed: u64) -> Override {
        let value = Node {
            value: Value::Integer(seed.into()),
            origin: Origin::Flag(format!("--seed {seed}").into()),
        };
        Override { path: Path::of(&["seed"]), value }
    }

    pub fn parse_all(sets: &[String]) -> Result<Vec<Override>, Error> {
        sets.iter().map(|text| Override::parse("--set", text)).collect()
    }

    /// Reads the `PATH=VALUE` that follows `flag`.
    pub fn parse(flag: &str, text: &str) -> Result<Override, Error> {
        let place = format!("{flag} {text}");
        let split = Path::split(text.trim())
            .and_then(|(path, rest)| Some((path, rest.trim().strip_prefix('=')?)));
        let problem = || {
            Problem::new(
                "this is not PATH=VALUE",
                format!("write it like {flag} group.billing.consumers=6"),
            )
        };
        let (path, value) = split.ok_or_else(|| problem().at(&place))?;
        Ok(Override { path, value: Node::typed(value, &Origin::Flag(place.into())) })
    }
}
