//! Which of the files' groups a command is about.

use std::collections::BTreeSet;

use crate::error::{Problem, listed};
use crate::import::given::Given;
use crate::import::observed::Observed;
use crate::scenario::ids::GroupId;
use crate::scenario::settings::Settings;

/// The chosen group, or the only one. The name is `None` if no file gives it.
pub fn group(observed: &Observed, given: &Given) -> Result<Option<String>, Problem> {
    let mut groups = every_group(observed, given)?;
    if groups.len() == 1 {
        return Ok(groups.remove(0));
    }
    if observed.group.is_some() && groups.contains(&observed.group) {
        return Ok(observed.group.clone());
    }
    Err(Problem::new(
        format!("there are {} groups: {}", groups.len(), listed(&names(observed))),
        "choose one with --group NAME; `lagsim status` on the same files lists the most urgent first",
    ))
}

/// The chosen group, or else all groups. The list is never empty.
pub fn every_group(observed: &Observed, given: &Given) -> Result<Vec<Option<String>>, Problem> {
    let names = names(observed);
    match &given.group {
        Some(name) if !names.is_empty() && !names.contains(&name) => {
            Err(Problem::unknown("group", name, &names))
        }
        Some(name) => Ok(vec![Some(name.clone())]),
        None if names.is_empty() => Ok(vec![observed.group.clone()]),
        None => Ok(names.into_iter().cloned().map(Some).collect()),
    }
}

/// A group of the scenario, and the same group's name in the files.
pub fn in_scenario(
    settings: &Settings,
    observed: &Observed,
    given: &Given,
) -> Result<(GroupId, Option<String>), Problem> {
    let in_files = every_group(observed, given)?;
    let id_of =
        |name: &Option<String>| settings.group.position(|group| Some(&group.name) == name.as_ref());
    let mut in_both: Vec<_> =
        in_files.iter().filter_map(|name| Some((id_of(name)?, name.clone()))).collect();
    let mains: Vec<_> =
        settings.group.keys().filter(|&id| settings.group[id].helps.is_none()).collect();
    if in_both.len() > 1 {
        in_both.retain(|(id, _)| mains.contains(id));
    }
    let in_scenario = || listed(&Vec::from_iter(settings.group.iter().map(|group| &group.name)));
    match (&in_both[..], &mains[..], &in_files[..]) {
        ([only], ..) => Ok(only.clone()),
        ([], &[id], [name]) if name.is_none() || given.group.is_some() => Ok((id, name.clone())),
        ([], _, [None]) | ([_, ..], ..) => Err(Problem::new(
            format!("the scenario has several groups: {}", in_scenario()),
            "choose one with --group NAME",
        )),
        ([], ..) => Err(Problem::new(
            format!(
                "the files show {}, and the scenario has {}",
                listed(&names(observed)),
                in_scenario()
            ),
            "give snapshots of the scenario's group; if the scenario's only group goes by another name in the files, give that name with --group",
        )),
    }
}

fn names(observed: &Observed) -> Vec<&String> {
    let in_tables = observed.snapshots.iter().filter_map(|snapshot| snapshot.group.as_ref());
    let mut names: BTreeSet<_> = in_tables.chain(observed.metrics.groups()).collect();
    if names.is_empty() {
        names.extend(observed.groups.keys().flatten());
    }
    Vec::from_iter(names)
}
