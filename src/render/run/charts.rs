//! The charts of one run. Each is drawn only where the scenario makes it meaningful.

use super::context::backdrop;
use super::{objectives, partitions, pipeline};
use crate::engine::Histogram;
use crate::render::chart::{Axis, Chart, Series, Stroke};
use crate::report::{self, FinishedRun, Fit, ObservedLag, Story};
use crate::scenario::ids::GroupId;
use crate::scenario::measure::{Measure, Owner, Probe};
use crate::units::{Unit, show};

const MOST_LINES: usize = 12;

struct Charts<'a> {
    run: &'a FinishedRun,
    backdrop: Chart,
    /// The group with the largest backlog.
    main: Option<GroupId>,
}

/// Returns the run's charts, which always include `lag` and `latency`.
pub fn charts(run: &FinishedRun) -> Vec<Chart> {
    let all = Charts { run, backdrop: backdrop(run), main: run.main_groups().first().copied() };
    let lag = all.lag();
    let closer = objectives::closer_lag(&lag, run);
    let mut charts = Vec::from_iter(pipeline::chart(run, &all.backdrop));
    charts.extend(objectives::charts(run, &all.backdrop));
    charts.push(lag);
    let optional = [
        closer,
        all.memory(),
        all.rates(),
        all.main.and_then(|main| partitions::chart(run, main, &all.backdrop)),
        Some(all.latency()),
        all.distribution(),
        all.consumers(),
        all.queue(),
        all.downstream(),
    ];
    charts.extend(optional.into_iter().flatten());
    charts
}

/// The chart of measured lag beside simulated lag.
pub fn overlay(run: &FinishedRun, observed: &ObservedLag, fit: &Fit) -> Chart {
    let simulated = run.over_time(&run.gauge(Measure::Lag.of(observed.group)).rows);
    Chart {
        name: "observed".to_owned(),
        title: fit.title(),
        subtitle: format!("{}. {}", run.scenario.title(), fit.details()),
        series: vec![
            Series::line("measured", observed.points.clone()),
            Series::line("simulated", simulated),
        ],
        ..backdrop(run)
    }
}

/// `peak` is a value and its time.
fn peak_note(
    peak: Option<(f64, f64)>,
    unit: Unit,
    run: &FinishedRun,
) -> Option<(f64, f64, String)> {
    let (peak, at) = peak.filter(|peak| peak.0 > 0.0)?;
    Some((
        at,
        peak,
        format!("peak {} at {}", show::quantity(peak, unit), run.settings().moment(at)),
    ))
}

impl Charts<'_> {
    fn chart(
        &self,
        name: &str,
        title: String,
        subtitle: &str,
        y: Axis,
        mut series: Vec<Series>,
    ) -> Chart {
        let more = if series.len() > MOST_LINES {
            format!("; the first {MOST_LINES} of {}", series.len())
        } else {
            String::new()
        };
        series.truncate(MOST_LINES);
        if let [only] = &mut series[..] {
            only.stroke = Stroke::Area;
        }
        Chart {
            name: name.to_owned(),
            title,
            subtitle: format!("{subtitle}{more}"),
            y,
            series,
            ..self.backdrop.clone()
        }
    }

    fn name(&self, probe: Probe) -> &str {
        self.run.settings().name_of(probe.owner)
    }

    fn line(&self, probe: Probe) -> Series {
        Series::line(self.name(probe), self.run.over_time(&self.run.gauge(probe).rows))
    }

    /// A rate, averaged over a few readings so that its noise does not hide its level.
    fn rate(&self, label: String, probes: &[Probe]) -> Series {
        let times = &self.run.outcome.times[1..];
        let stride = times.len().div_ceil(300);
        let points = times.chunks(stride).enumerate().map(|(index, times)| {
            let sum = |&probe: &Probe| {
                self.run.gauge(probe).means[1 + index * stride..][..times.len()].iter().sum::<f64>()
            };
            (times[times.len() / 2], probes.iter().map(sum).sum::<f64>() / times.len() as f64)
        });
        Series::line(label, points.collect())
    }

    fn groups(&self) -> impl Iterator<Item = GroupId> {
        let all = self.run.settings().group.keys();
        self.main.into_iter().chain(all.filter(|&group| Some(group) != self.main))
    }

    fn lag(&self) -> Chart {
        let run = self.run;
        let mut series: Vec<_> =
            self.groups().map(|group| self.line(Measure::Lag.of(group))).collect();
        let mut notes = Vec::new();
        if let Some(main) = self.main {
            let story = Story::worst(run, main);
            let probe = story.map_or(Measure::Lag, |story| story.measure).of(main);
            if probe.measure != Measure::Lag {
                let label = if run.is_helped(main) {
                    "unfinished by any group".to_owned()
                } else {
                    format!("unfinished by {}", self.name(probe))
                };
                series.insert(0, Series { label, ..self.line(probe) });
            }
            let height = |at: f64| {
                run.gauge(probe).rows[run
                    .outcome
                    .times
                    .partition_point(|&time| time < at)
                    .min(run.outcome.times.len() - 1)]
            };
            // A row holds the highest reading since the row before.
            let row_seconds = run.outcome.times[1];
            let lost_at = run.moment(Measure::FirstLossAt.of(main));
            let drained_at =
                if lost_at.is_none() { story.and_then(|story| story.drained_at) } else { None };
            let peak = story.map(|story| (story.peak, story.peak_at)).or(run.gauge(probe).peak);
            notes.extend(peak_note(peak, Unit::Count, run));
            notes.extend(lost_at.map(|at| {
                (at, height(at), format!("first loss at {}", self.run.settings().moment(at)))
            }));
            notes.extend(drained_at.map(|at| {
                (
                    at,
                    height(at).min(height(at + row_seconds)),
                    format!("drained at {}", self.run.settings().moment(at)),
                )
            }));
        }
        let subtitle = format!("{}: consumer lag, in messages", run.scenario.title());
        Chart {
            notes,
            ..self.chart("lag", report::headline(run), &subtitle, Axis::of(Unit::Count), series)
        }
    }

    fn latency(&self) -> Chart {
        let run = self.run;
        let Some(main) = self.main else {
            return self.chart(
                "latency",
                "No group reads the messages".to_owned(),
                "Latency",
                Axis::of(Unit::Time),
                Vec::new(),
            );
        };
        let rows = &run.outcome.groups[main].latency_rows;
        let settings = run.settings();
        let longest_gap = (settings.duration.seconds() / 40.0).max(2.0 * settings.step.seconds());
        let percentile = |label: &str, pick: fn(&(f64, f64, f64)) -> f64| {
            let points = rows.iter().enumerate().flat_map(|(index, row)| {
                let follows_gap = index > 0 && row.0 - rows[index - 1].0 > longest_gap;
                follows_gap.then_some((row.0, f64::NAN)).into_iter().chain([(row.0, pick(row))])
            });
            Series::line(label, points.collect())
        };
        // Hide ages below both a second and the lowest p99. Such an age is only that of a message being
        // processed.
        let floor = rows.iter().map(|row| row.2).fold(1.0, f64::min);
        let mut age = Series {
            label: "oldest unfinished message".to_owned(),
            ..self.line(Measure::Age.of(main))
        };
        age.points.iter_mut().filter(|point| point.1 < floor).for_each(|point| point.1 = f64::NAN);
        let mut series = vec![percentile("p99", |row| row.2), percentile("p50", |row| row.1)];
        if !run.keeps_up(main) {
            series.push(age);
        }
        let histogram = run.histogram(Measure::Latency.of(main));
        let oldest = run.peak(Measure::Age.of(main));
        let title = match histogram.quantile(0.99).zip(histogram.quantile(0.5)) {
            None if oldest == 0.0 => "No message was read".to_owned(),
            None => {
                format!("No message finishes, and the oldest has waited {}", show::time(oldest))
            }
            Some((p99, p50)) if run.keeps_up(main) => format!(
                "Latency is {} at the median and {} at p99",
                show::time(p50),
                show::time(p99)
            ),
            Some((p99, _)) => format!(
                "Messages wait up to {}; the p99 latency of finished messages is {}",
                show::time(oldest.max(histogram.max().unwrap_or(0.0))),
                show::time(p99)
            ),
        };
        let subtitle = format!("Time from append to finish in {}", settings.group[main].name);
        self.chart("latency", title, &subtitle, Axis::log(Unit::Time), series)
    }

    fn distribution(&self) -> Option<Chart> {
        let run = self.run;
        let main = self.main?;
        let by_producer = |group: GroupId| {
            run.settings().producer.iter().zip(&run.outcome.groups[group].by_producer)
        };
        let mut parts: Vec<(&str, &Histogram)> = by_producer(main)
            .filter_map(|(producer, one)| Some((producer.name.as_str(), one.as_ref()?)))
            .collect();
        if parts.len() < 2 {
            parts = self
                .groups()
                .map(|group| Measure::Latency.of(group))
                .map(|probe| (self.name(probe), run.histogram(probe)))
                .collect();
        }
        let overall = run.histogram(Measure::Latency.of(main));
        let p50 = overall.quantile(0.5)?;
        let p99 = overall.quantile(0.99)?;
        let curve = |(label, histogram): &(&str, &Histogram)| {
            let total = histogram.count() as f64;
            let mut seen = 0.0;
            let steps = histogram.buckets().flat_map(|(latency, count)| {
                seen += count as f64;
                [(latency, (seen - count as f64) / total), (latency, seen / total)]
            });
            Series::line(*label, steps.filter(|point| point.1 >= 0.002 || total < 500.0).collect())
        };
        let title = format!(
            "Half of {}'s messages finish within {}, and 99% within {}",
            self.name(Measure::Lag.of(main)),
            show::time(p50),
            show::time(p99)
        );
        let y = Axis { end: Some(1.0), ..Axis::of(Unit::Share) };
        let chart = self.chart(
            "latency-distribution",
            title,
            "Share of finished messages that took at most this long",
            y,
            parts.iter().map(curve).collect(),
        );
        (p99 > p50).then(|| Chart {
            x: Axis::log(Unit::Time),
            marks: Vec::new(),
            shades: Vec::new(),
            ..chart
        })
    }

    fn rates(&self) -> Option<Chart> {
        let run = self.run;
        let main = self.main?;
        let topics = &run.settings().group[main].topic;
        let written: Vec<_> = topics.iter().map(|&topic| Measure::WriteRate.of(topic)).collect();
        let mut series = vec![self.rate("written".to_owned(), &written)];
        let readers = self.groups().filter(|&group| {
            run.settings().group[group].topic.iter().any(|topic| topics.contains(topic))
        });
        series.extend(
            readers
                .map(|group| Measure::Throughput.of(group))
                .map(|probe| self.rate(format!("finished by {}", self.name(probe)), &[probe])),
        );
        let highest =
            |series: &Series| series.points.iter().map(|point| point.1).fold(0.0, f64::max);
        let most_in = highest(&series[0]);
        let most_out = highest(&series[1]);
        // One spike, as when an idempotent group skims finished messages, would flatten the rest.
        let spikes = series.extract_if(2.., |other| highest(other) > 10.0 * most_in.max(most_out));
        let off: String =
            spikes.map(|other| format!("; {} is off the scale", other.label)).collect();
        let name = self.name(Measure::Lag.of(main));
        let title = match most_in {
            0.0 => {
                format!("Nothing new comes in, and {name} finishes up to {}", show::rate(most_out))
            }
            _ => format!(
                "Messages arrive at up to {}, and {name} finishes up to {}",
                show::rate(most_in),
                show::rate(most_out)
            ),
        };
        (most_in + most_out > 0.0).then(|| {
            self.chart(
                "rates",
                title,
                &format!("Messages a second, in and out{off}"),
                Axis::of(Unit::Rate),
                series,
            )
        })
    }

    fn consumers(&self) -> Option<Chart> {
        let run = self.run;
        let low = |group: GroupId| {
            run.gauge(Measure::Consumers.of(group)).rows.iter().copied().fold(f64::NAN, f64::min)
        };
        let peak = |measure: Measure, group: GroupId| run.peak(measure.of(group));
        let changing = self.groups().find(|&group| low(group) < peak(Measure::Consumers, group));
        let idle =
            |group: GroupId| run.gauge(Measure::Idle.of(group)).end.filter(|&idle| idle > 0.0);
        let group = changing.or(self.groups().find(|&group| idle(group).is_some()))?;
        let name = self.name(Measure::Lag.of(group));
        let mut series: Vec<_> =
            self.groups().map(|group| self.line(Measure::Consumers.of(group))).collect();
        series.extend(idle(group).map(|_| Series {
            label: format!("idle members of {name}"),
            ..self.line(Measure::Idle.of(group))
        }));
        let hours = show::figures(run.count(Measure::ConsumerSeconds.of(group)) / 3_600.0);
        let title = match changing {
            Some(_) => format!(
                "{name} runs {} to {} consumers, for {hours} consumer-hours",
                low(group),
                peak(Measure::Consumers, group)
            ),
            None => {
                format!("{name} has {} with no partition", show::counted(idle(group)?, "member"))
            }
        };
        Some(self.chart("consumers", title, "Pods running", Axis::of(Unit::Count), series))
    }

    fn queue(&self) -> Option<Chart> {
        let run = self.run;
        let group = self.groups().find(|&group| run.peak(Measure::Queue.of(group)) > 0.0)?;
        let probe = Measure::Queue.of(group);
        let queue = run.settings().group[group].queue.as_ref()?;
        let members = (run.peak(Measure::Consumers.of(group))
            * run.settings().group[group].concurrency as f64)
            .min(run.outcome.groups[group].partitions.len() as f64);
        let marks = [
            ("capacity", Some(queue.capacity).filter(|&capacity| capacity < u64::MAX)),
            ("pause above", queue.pause_above),
            ("resume below", queue.resume_below),
        ];
        let each =
            if members > 1.0 { format!(" in each of {members} members") } else { String::new() };
        let levels = marks.into_iter().filter_map(|(name, mark)| {
            Some((mark? as f64 * members, format!("{name} {}{each}", show::count(mark? as f64))))
        });
        let pauses = Some(run.count(Measure::Pauses.of(group))).filter(|&pauses| pauses > 0.0);
        let paused = pauses.map_or(String::new(), |pauses| {
            format!(", and fetching pauses {}", show::counted(pauses, "time"))
        });
        let title = format!(
            "The queue of {} reaches {}{paused}",
            self.name(probe),
            show::count(run.peak(probe))
        );
        Some(Chart {
            levels: levels.collect(),
            ..self.chart(
                "queue",
                title,
                "Messages waiting for a worker",
                Axis::of(Unit::Count),
                vec![self.line(probe)],
            )
        })
    }

    fn memory(&self) -> Option<Chart> {
        let probe = Measure::Memory.of(Owner::Broker);
        let rules = &self.run.settings().broker;
        let note = peak_note(self.run.gauge(probe).peak, Unit::Size, self.run)?;
        let mut levels: Vec<_> = rules
            .memory_limit
            .iter()
            .map(|&limit| (limit, format!("limit {}", show::size(limit))))
            .collect();
        levels.extend(rules.memory_limit.zip(rules.shed_above).map(|(limit, share)| {
            (limit * share, format!("sheds load above {}", show::size(limit * share)))
        }));
        let title = match self.run.moment(Measure::OomAt.of(Owner::Broker)) {
            Some(at) => {
                format!("The broker runs out of memory at {}", self.run.settings().moment(at))
            }
            None => format!("Broker memory peaks at {}", show::size(note.1)),
        };
        Some(Chart {
            levels,
            notes: vec![note],
            ..self.chart(
                "memory",
                title,
                "Broker memory",
                Axis::of(Unit::Size),
                vec![self.line(probe)],
            )
        })
    }

    fn downstream(&self) -> Option<Chart> {
        let run = self.run;
        let downstreams = &self.run.settings().downstream;
        let probes: Vec<_> = downstreams
            .keys()
            .map(|index| Measure::CallRate.of(index))
            .filter(|&probe| run.peak(probe) > 0.0)
            .collect();
        let collapsed = probes
            .iter()
            .find_map(|probe| Some((*probe, run.moment(Measure::CollapsedAt.of(probe.owner))?)));
        let busiest =
            probes.iter().copied().max_by(|&a, &b| run.peak(a).total_cmp(&run.peak(b)))?;
        let title = match collapsed {
            Some((probe, at)) => format!(
                "{} takes {} and collapses at {}",
                self.name(probe),
                show::rate(run.peak(probe)),
                self.run.settings().moment(at)
            ),
            None => format!(
                "The load on {} peaks at {}",
                self.name(busiest),
                show::rate(run.peak(busiest))
            ),
        };
        let bears = downstreams.iter().filter_map(|one| {
            one.collapse.as_ref().map(|collapse| {
                (collapse.above, format!("{} can take {}", one.name, show::rate(collapse.above)))
            })
        });
        let series = probes.iter().map(|&probe| self.line(probe)).collect();
        Some(Chart {
            levels: bears.collect(),
            ..self.chart("downstream", title, "Calls served a second", Axis::of(Unit::Rate), series)
        })
    }
}
