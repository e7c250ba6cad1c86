//! When to sample a cluster, when to stop, and what to show meanwhile.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::{Cluster, Purpose};
use crate::cli::folder::write_whole;
use crate::cli::progress::Progress;
use crate::cli::terminal::tell;
use crate::error::{Error, Problem, listed, printable};
use crate::import::{Condition, Given, Source, State};
use crate::live::kafka::{Config, Recorder};
use crate::units::show;

/// Seconds between samples. That is twice Kafka's commit interval, so each sample catches a timed commit at the same age.
const INTERVAL: f64 = 10.0;
/// The least seconds of sampling if every group keeps up: enough for a slowly growing lag to show.
const IF_ALL_IS_WELL: f64 = 40.0;
/// The least seconds of sampling if a group is in trouble: longer than Kafka Connect's commit interval.
const IN_TROUBLE: f64 = 70.0;
/// The most seconds of sampling, unless `--for` is given.
const LONGEST: f64 = 180.0;
/// A group's processing rate is known once a new sample moves it by less than this share.
const SETTLED: f64 = 0.02;
/// The seconds of samples that `--watch` keeps: enough for two rounds of a rebalance loop.
const WATCHED: f64 = 900.0;
/// The seconds between measurements of message ages under `--watch`.
const BETWEEN_AGES: f64 = 60.0;
/// Sampling ends after this many failed samples in a row, except under `--watch`.
const MOST_FAILURES: u32 = 3;

struct Sampling<'a> {
    recorder: Recorder,
    file: &'a Path,
    /// Each group's condition as of the last sample.
    conditions: Vec<Condition>,
}

pub fn record(
    flags: &Cluster,
    group: Option<&str>,
    interval: Option<f64>,
    purpose: &Purpose<'_>,
    file: &Path,
) -> Result<(), Error> {
    let at_the_flag = |problem: Problem| problem.at("--bootstrap-server");
    let config = Config::read(flags.command_config.as_deref(), flags.token_command.as_deref())?;
    let mut recorder = Recorder::new(
        flags.bootstrap_server.as_deref().unwrap_or_default(),
        config,
        group.map(str::to_owned),
    )
    .map_err(at_the_flag)?;
    let began = Instant::now();
    recorder.sample().map_err(at_the_flag)?;
    let names = Vec::from_iter(recorder.recording.samples[0].groups.keys());
    if matches!(purpose, Purpose::Scenario) && names.len() > 1 {
        let what = format!("there are {} groups: {}", names.len(), listed(&names));
        return Err(at_the_flag(Problem::new(
            what,
            "choose one with --group NAME; `lagsim status` lists the most urgent first",
        )));
    }
    if matches!(purpose, Purpose::Scenario) {
        recorder.study_the_topics();
    }
    let mut sampling = Sampling { recorder, file, conditions: Vec::new() };
    let source = sampling.save()?;
    let limit = match purpose {
        Purpose::Watch(show) => show(&source).map(|()| flags.lasts.unwrap_or(f64::INFINITY))?,
        _ => flags.lasts.unwrap_or(LONGEST),
    };
    drop(source);
    if limit > 0.0 {
        let interval = interval.unwrap_or(INTERVAL).min(limit / 2.0).max(0.1);
        sampling.go_on(began, interval, limit, flags.lasts.is_none(), purpose)?;
    }
    sampling.measure_ages();
    write_whole(file, sampling.recorder.recording.text().as_bytes())
}

impl Sampling<'_> {
    /// Samples for `limit` seconds, or until Ctrl-C. With `may_end_early`, stops once the groups' rates are
    /// known.
    fn go_on(
        &mut self,
        began: Instant,
        interval: f64,
        limit: f64,
        may_end_early: bool,
        purpose: &Purpose<'_>,
    ) -> Result<(), Error> {
        let interruption = Interruption::catch();
        let bar = (!matches!(purpose, Purpose::Watch(_))).then(|| {
            tell(&self.first_impression(limit, may_end_early));
            Progress::new(limit as u64, "{pos} of up to {len} s")
        });
        let (mut due, mut failures, mut ages_due) = (0.0, 0, 0.0);
        while due < limit && (failures < MOST_FAILURES || bar.is_none()) {
            // A slow sample does not make the next ones come in a rush.
            due = ((began.elapsed().as_secs_f64() / interval + 0.01).ceil() * interval).min(limit);
            while began.elapsed().as_secs_f64() < due && !interruption.has_come() {
                bar.iter().for_each(|bar| bar.set(began.elapsed().as_secs()));
                std::thread::sleep(Duration::from_millis(20));
            }
            if interruption.has_come() {
                break;
            }
            let before =
                Vec::from_iter(self.conditions.iter().map(|group| (group.state, group.pace)));
            failures = if self.sample() { 0 } else { failures + 1 };
            if let Purpose::Watch(show) = purpose {
                let samples = &mut self.recorder.recording.samples;
                let last = samples[samples.len() - 1].time;
                samples.retain(|sample| last - sample.time <= WATCHED);
                if due >= ages_due {
                    self.measure_ages();
                    ages_due = due + BETWEEN_AGES;
                }
                show(&self.save()?)?;
            } else if self
                .save()
                .map(|_| may_end_early && failures == 0 && self.knows_enough(due, &before))?
            {
                break;
            }
        }
        Ok(())
    }

    /// Takes a sample, and returns whether the cluster answered. If it did not, the last sample gets a note
    /// in `gaps`.
    fn sample(&mut self) -> bool {
        let Err(Problem { what, fix }) = self.recorder.sample() else { return true };
        let gap = format!(
            "The cluster stopped answering, so the figures are those of the last sample before that: {what}. To fix that: {fix}."
        );
        if let Some(last) =
            self.recorder.recording.samples.last_mut().filter(|last| !last.gaps.contains(&gap))
        {
            last.gaps.push(gap);
        }
        false
    }

    /// Writes the file after each sample, so that a killed command leaves what it had read.
    fn save(&mut self) -> Result<Source, Error> {
        let text = self.recorder.recording.text();
        write_whole(self.file, text.as_bytes())?;
        let source = Source::read(vec![(self.file.display().to_string(), text)], Given::default())?;
        self.conditions = source.conditions()?;
        Ok(source)
    }

    fn measure_ages(&mut self) {
        let behind: BTreeSet<_> = self
            .conditions
            .iter()
            .filter(|group| group.state != State::Ok)
            .filter_map(|group| group.group.as_deref())
            .collect();
        self.recorder.measure_ages(|group| behind.contains(group));
    }

    /// Whether sampling can end. `before` has each group's state and rate as of the previous sample.
    fn knows_enough(&self, seconds: f64, before: &[(State, Option<f64>)]) -> bool {
        let is_settled = |(now, &(state, pace)): (&Condition, &(State, Option<f64>))| {
            let [now_pace, pace] = [now.pace, pace].map(|pace| pace.unwrap_or(0.0));
            now.state == state
                && (state == State::Ok
                    || state != State::Rebalancing && (now_pace - pace).abs() <= SETTLED * pace)
        };
        let least = if self.conditions.iter().all(|group| group.state == State::Ok) {
            IF_ALL_IS_WELL
        } else {
            IN_TROUBLE
        };
        seconds >= least
            && self.conditions.len() == before.len()
            && self.conditions.iter().zip(before).all(is_settled)
    }

    fn first_impression(&self, limit: f64, may_end_early: bool) -> String {
        let mut groups = Vec::from_iter(&self.conditions);
        groups.sort_by(|a, b| b.lag.total_cmp(&a.lag));
        let line = |group: &&Condition| {
            let members = group.members.map_or(String::new(), |count| {
                format!(", with {}", show::counted(count as f64, "member"))
            });
            format!(
                "{} is {} behind{members}.\n",
                printable(group.group.as_deref().unwrap_or_default()),
                show::counted(group.lag, "message")
            )
        };
        let others = groups.len().checked_sub(6).map_or(String::new(), |more| {
            format!(
                "{} less lag.\n",
                if more == 0 {
                    "1 other group has".to_owned()
                } else {
                    format!("{} other groups have", more + 1)
                }
            )
        });
        let how_long = format!(
            "{}{}",
            if may_end_early { "until the groups' rates are steady, and at most " } else { "" },
            show::time(limit)
        );
        format!(
            "{}{others}Taking samples: {how_long}. Press Ctrl-C to stop early and use the samples so far.",
            String::from_iter(groups.iter().take(5).map(line))
        )
    }
}

/// Catches Ctrl-C. While this value lives, the first Ctrl-C only ends the sampling. Any other ends the
/// process.
struct Interruption(Arc<AtomicBool>);

impl Interruption {
    fn catch() -> Interruption {
        let has_come = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&has_come);
        // Without a handler, Ctrl-C ends the process, and the saved file has the samples.
        let _ = ctrlc::set_handler(move || {
            if flag.swap(true, Ordering::Relaxed) {
                std::process::exit(130);
            }
        });
        Interruption(has_come)
    }

    fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Drop for Interruption {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
