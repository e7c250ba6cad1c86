//! Joining shards, and refusing those that do not belong together.

use super::record::{Records, Shard};
use crate::error::{Error, Problem, listed};
use crate::units::show;

/// Joins the runs of all shards. Each shard comes with the name of its folder, for errors.
pub fn merge(
    shards: impl Iterator<Item = Result<(String, Records), Error>>,
) -> Result<Records, Error> {
    let (mut merged, mut owners): (Option<(Records, String)>, Vec<Option<String>>) =
        (None, Vec::new());
    for shard in shards {
        let (name, records) = shard?;
        let refuse = |what: String, fix: &str| Err(Problem::new(what, fix).at(&name));
        let Shard { index, count } = records.shard;
        let missing = records.missing().len();
        let (all, first) = merged.get_or_insert_with(|| {
            (Records::new(records.design.clone(), Shard::WHOLE), name.clone())
        });
        if records.design != all.design || !owners.is_empty() && owners.len() != count {
            return refuse(
                format!("this shard is of another sweep than {first}"),
                "run every shard with the same version, file and flags",
            );
        }
        owners.resize(count, None);
        if let Some(other) = owners[index].replace(name.clone()) {
            return refuse(
                format!("shard {index}/{count} is repeated: it is also in {other}"),
                "name each shard once",
            );
        }
        if missing > 0 {
            return refuse(
                format!("shard {index}/{count} lacks {}", show::counted(missing as f64, "run")),
                "run that shard's command again, and it will resume",
            );
        }
        records.runs.into_iter().flatten().for_each(|run| all.add(run));
    }
    let absent: Vec<_> = (0..owners.len())
        .filter(|&index| owners[index].is_none())
        .map(|index| format!("{index}/{}", owners.len()))
        .collect();
    let (Some((records, _)), true) = (merged, absent.is_empty()) else {
        return Err(Problem::new(
            format!("shards are missing: {}", listed(&absent)),
            "run them, and name their folders too",
        )
        .at("merge"));
    };
    Ok(records)
}
