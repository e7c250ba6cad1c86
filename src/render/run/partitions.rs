//! The chart of a group's lag by partition, with each partition's pod.

use crate::engine::PartitionOutcome;
use crate::render::chart::{Axis, Chart, Heat, Series};
use crate::report::FinishedRun;
use crate::scenario::ids::GroupId;
use crate::units::{Unit, show};

/// The most columns and rows of the heat map.
const HEAT_CELLS: (usize, usize) = (90, 32);

/// None for a group that has one partition, or keeps up.
pub fn chart(run: &FinishedRun, main: GroupId, backdrop: &Chart) -> Option<Chart> {
    let partitions = &run.outcome.groups[main].partitions;
    let group = &run.settings().group[main];
    let peaks: Vec<_> =
        partitions.iter().map(|one| one.lag.iter().copied().fold(0.0, f64::max)).collect();
    if peaks.len() < 2 || run.keeps_up(main) {
        return None;
    }
    let worst = (0..peaks.len()).max_by(|&a, &b| peaks[a].total_cmp(&peaks[b]))?;
    let name = |index: usize| match &partitions[index] {
        one if group.topic.len() > 1 => {
            format!("{}/{}", run.settings().topic[one.topic].name, one.partition)
        }
        one => one.partition.to_string(),
    };
    let pod =
        |index: usize| Some(format!("pod {}", group.pod_name(partitions[index].owner?.ordinal)));
    let has_one_pod = (1..partitions.len()).all(|index| pod(index) == pod(0));
    let label = |index: usize| match pod(index) {
        Some(pod) if !has_one_pod => format!("{}, {pod}", name(index)),
        _ => name(index),
    };
    let of_its_pod = || (0..peaks.len()).filter(|&index| pod(index) == pod(worst));
    let is_the_pod =
        of_its_pod().count() > 1 && of_its_pod().all(|index| peaks[index] > 0.5 * peaks[worst]);
    let share = peaks[worst] / peaks.iter().sum::<f64>();
    let is_uneven = share * peaks.len() as f64 > 1.3;
    let title = if let Some(pod) = pod(worst)
        && is_uneven
        && is_the_pod
    {
        format!(
            "The partitions of {pod} carry the most lag: up to {} on one partition",
            show::count(peaks[worst])
        )
    } else if is_uneven {
        format!(
            "Partition {} carries the most lag: {} at its peak",
            name(worst),
            show::count(peaks[worst])
        )
    } else {
        format!(
            "Lag is spread over all {} partitions, with up to {} on one partition",
            show::count(peaks.len() as f64),
            show::count(peaks[worst])
        )
    };
    let owners = if has_one_pod || partitions.len() > HEAT_CELLS.1 {
        ""
    } else {
        ", with the pod that owned each partition at its peak"
    };
    let subtitle = format!("Lag of {} by partition, in messages{owners}", group.name);
    let titled = Chart { name: "lag-by-partition".to_owned(), title, ..backdrop.clone() };
    if partitions.len() <= 7 {
        let line = |index: usize| {
            Series::line(
                format!("partition {}", label(index)),
                run.over_time(&partitions[index].lag),
            )
        };
        let series = (0..partitions.len()).map(line).collect();
        return Some(Chart { subtitle, y: Axis::of(Unit::Count), series, ..titled });
    }
    let rows = run.outcome.times.len();
    let across = partitions.len().div_ceil(HEAT_CELLS.1);
    let columns = rows.min(HEAT_CELLS.0);
    let cell = |band: &[PartitionOutcome], column: usize| {
        band.iter()
            .flat_map(|one| &one.lag[column * rows / columns..(column + 1) * rows / columns])
            .copied()
            .fold(f64::NAN, f64::max)
    };
    let cells = partitions
        .chunks(across)
        .map(|band| (0..columns).map(|column| cell(band, column)).collect())
        .collect();
    let row_name = |index| if across == 1 { label(index) } else { name(index) };
    let y = Axis::named((0..partitions.len()).step_by(across).map(row_name).collect());
    let subtitle = if across > 1 {
        format!("{subtitle}; a row shows the highest of {across} partitions")
    } else {
        subtitle
    };
    let heat = Some(Heat { cells, unit: Unit::Count, blank: String::new() });
    Some(Chart { heat, shades: Vec::new(), subtitle, y, ..titled })
}
