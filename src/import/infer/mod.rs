//! Infers a model of the pipeline: a forecast from the last observation, or a replay from the first.

pub mod choice;
mod course;
pub mod defaults;
mod group;
mod hints;
pub mod history;
mod members;
pub mod pace;
mod scaling;
pub mod standstill;
pub mod stretch;
mod topics;
pub mod upsets;

use self::course::Totals;
pub use self::group::ObservedGroup;
use self::history::History;
use self::members::Members;
use self::pace::Paces;
use self::scaling::Sizes;
use self::standstill::RebalanceLoop;
use super::caveats::Caveats;
use super::given::Given;
use super::known::{Basis, Known};
use super::model::{Evidence, Model, Place, by_range, threads_of_a_member};
use super::observed::Observed;
use super::snapshot::Row;
use super::traffic::Traffic;
use crate::error::Problem;
use crate::series;
use crate::units::show;

const ASSUMED_SERVICE: f64 = 0.010;

/// What is known of the chosen group.
struct Inference<'a> {
    observed: &'a Observed,
    given: &'a Given,
    history: History,
    /// The topic and partition in the model of each of the history's rows.
    places: Vec<Place>,
    /// The snapshot since which traffic has been as it is now.
    since: usize,
    course: Totals,
}

pub fn model(name: Option<String>, observed: &Observed, given: &Given) -> Result<Model, Problem> {
    let ObservedGroup { name, history, settings, members, caveats, manifest_mismatch } =
        ObservedGroup::of(name, observed, given)?;
    let mut caveats = Caveats([observed.caveats.0.clone(), caveats.0].concat());
    let nominal = history.with_nominal_times();
    let timed = nominal.as_ref().unwrap_or(&history);
    let poll_misses =
        given.service.is_some_and(|service| defaults::poll_misses_its_deadline(service, &settings));
    let by_manifest = observed.pods.as_ref().map(|pods| {
        pods.value.saturating_mul(settings.amount("concurrency").unwrap_or(1.0) as u64)
    });
    let found_loop = RebalanceLoop::in_history(timed)
        .or_else(|| RebalanceLoop::behind_an_empty_group(timed, poll_misses, by_manifest));
    let found_loop = found_loop.filter(|_| !given.replays);
    // In a rebalance loop some members are evicted at any moment,
    // so missing members do not mean missing pods.
    if let (Some(mismatch), None) = (manifest_mismatch, &found_loop) {
        caveats.add(mismatch);
    }
    if found_loop.is_none()
        && history.snapshots.last().is_some_and(|snapshot| snapshot.is_rebalancing)
    {
        caveats.add("The group is rebalancing in the last snapshot, and the forecast assumes that the rebalance ends at once. If the group keeps rebalancing, lag will fall later or never.");
    }
    let missing = history.missing_at_the_end();
    if missing > 0 {
        caveats.add(format!("The last snapshot lacks {missing} of the partitions, so their lag is taken from an earlier snapshot."));
    }
    let since = if given.replays { 0 } else { history.present() };
    let topics = topics::of(&history, since, observed, given, &mut caveats)?;
    let partitions = topics.all.iter().map(|topic| topic.partitions.value).max().unwrap_or(1);
    let before_eviction = found_loop
        .as_ref()
        .and_then(|found| found.members)
        .map(|count| Known::read(count, "the group's members"));
    let members = members.filter(|members| members.value > 0 || found_loop.is_none());
    let members = [before_eviction, members]
        .into_iter()
        .flatten()
        .max_by_key(|members| given.consumers.map_or(members.value, |_| 0));
    let members = members.unwrap_or_else(|| {
        Known::assumed(partitions, "one for each partition; --consumers gives it")
    });
    let mut model = Model {
        group: name.unwrap_or_else(|| "consumers".to_owned()),
        topics: topics.all,
        members,
        service: Known::assumed(ASSUMED_SERVICE, "the files do not show it; --service gives it"),
        service_range: None,
        starts_at: None,
        settings,
        brokers: observed.brokers.filter(|&count| count > 1),
        pods: Vec::new(),
        stuck_on: None,
        trace: None,
        most_lag: None,
        shortest_run: 0.0,
        needs_the_rate: false,
        needs_the_service: false,
        unexplained: None,
        slowdowns: Vec::new(),
        scalings: Vec::new(),
        evidence: Evidence::Nothing,
        agreement: None,
        caveats,
        hints: Vec::new(),
    };
    defaults::drop_foreign_settings(&mut model);
    let mut course = Totals::of(&history, observed);
    if let Some(rate) = given.rate {
        topics::spread(&mut model.topics, Known::read(rate, "--rate"));
        course.set_rate_in(rate);
    }
    let mut inference =
        Inference { observed, given, history, places: topics.places, since, course };
    if given.replays {
        inference.replay(&mut model)?;
    } else if let Some(found) = &found_loop {
        inference.forecast_a_loop(found, &mut model);
    } else {
        inference.forecast(nominal.as_ref(), &mut model);
    }
    upsets::note_overshoot(&inference.history, &mut model);
    upsets::note_open_transaction(&inference.history, &mut model);
    if let Some(trace) = &mut model.trace {
        trace.shorten(model.topics.len(), &mut model.caveats);
    }
    if let Some(cores) = observed.cpu_limit {
        model.caveats.add(format!(
            "Each pod may use {}. The files do not say how much CPU a message takes, so more threads in a pod may help less than is \
             simulated. To model that, set the group's `cpu` and `cpu_limit`.",
            show::counted(cores, "core")
        ));
    }
    if model.service.basis == Basis::LowerBound {
        model.service_range = Some(members::range_of_a_bound(model.service.value));
    }
    if model.members.is_assumed() && model.service.basis == Basis::Inferred {
        model.caveats.add(format!(
            "The service time is worked out for {}, which is a guess. If the group has another number of consumers, import again with --consumers.",
            show::counted(model.members.value as f64, "consumer")
        ));
    }
    if model.slowdowns.iter().any(|slowdown| slowdown.speed > 0.0) {
        model.caveats.add("Each slowdown event has a service time of its own, so a change to the group's `service` does not affect the slowdowns.");
    }
    model.starts_at =
        inference.start(&model).and_then(|at| series::on_the_wall(at, observed.stamp));
    model.hints = hints::of(&model, &inference.history);
    Ok(model)
}

/// How many members can work at once.
fn busy_members(model: &Model) -> f64 {
    let most = if model.is_shared() { u64::MAX } else { model.partitions() };
    model.members.value.clamp(1, most) as f64
}

impl Inference<'_> {
    /// `nominal` is the history with made-up times, if its snapshots have none.
    fn forecast(&self, nominal: Option<&History>, model: &mut Model) {
        let history = nominal.unwrap_or(&self.history);
        let paces = match nominal {
            Some(_) => Paces::of(
                history,
                self.guessed_owners(model),
                &model.settings,
                &mut Caveats::default(),
            )
            .without_rates(),
            None => {
                Paces::of(history, self.guessed_owners(model), &model.settings, &mut model.caveats)
            }
        };
        let members =
            Members { history, is_timed: nominal.is_none(), paces: &paces, places: &self.places };
        let before_scaling = upsets::pace_before_scaling(&self.history, &paces, model);
        let before_scaling = before_scaling
            .map(|pace| Known::inferred(pace, "the members' pace before the group was scaled"));
        let growth = self.growth();
        // Without rows by partition, or in a share group, one owner stands for the whole group.
        let members_in_an_owner = if self.is_by_member(model) { 1.0 } else { busy_members(model) };
        let by_commits =
            members.usual_pace().map(|pace| pace.map(|pace| pace / members_in_an_owner));
        let by_totals =
            || Some(self.total_pace(growth, model)?.map(|pace| pace / busy_members(model)));
        let measured =
            by_commits.as_ref().filter(|pace| pace.basis == Basis::Inferred).map(|pace| pace.value);
        self.set_service(by_commits.or(before_scaling).or_else(by_totals), model);
        if let Some(growth) = growth
            && model.topics.iter().all(|topic| topic.rates.is_assumed())
        {
            self.derive_rate_in(growth, model);
        }
        let usual = threads_of_a_member(&model.settings) / model.service.value;
        // Pods are compared with the measured pace and not with `--service`. If all are slower than
        // `--service` says, the replay in `check` reports that.
        members.add_pods(usual, measured.unwrap_or(usual), model);
        members.note_skew(model);
        if self.course.last_pace() == Some(0.0) && self.history.rows.is_empty() {
            model.settings.put(
                "paused",
                Known::inferred("true".to_owned(), "nothing goes out in the last rows"),
            );
            model.caveats.add("The group commits nothing in the last rows, so it is simulated as paused. The files do not show why.");
        }
        if model.service.basis == Basis::Inferred {
            members.note_doubt(model);
        }
        defaults::size_polls(paces.least_move, model);
        self.describe_the_topics(model);
        model.evidence = self.evidence(&paces, model);
        if self.observed.lag.is_none() && self.history.rows.is_empty() && self.given.rate.is_none()
        {
            model.trace = self.observed.rate_in.as_ref().map(Traffic::of);
        }
        // If the group stands still, or its lag is seen to fall, the answer depends on no guess.
        let is_falling = growth.is_some_and(|growth| growth < 0.0);
        if !model.stands_still() && !is_falling {
            let has_rate =
                model.trace.is_some() || model.topics.iter().any(|topic| !topic.rates.is_assumed());
            let is_idle = has_rate
                && model.trace.is_none()
                && model.rate_in() == 0.0
                && self.history.rows.iter().all(|row| row.backlog().is_some_and(|lag| lag <= 1.0));
            model.needs_the_rate = !has_rate && growth.is_none();
            model.needs_the_service = model.service.basis == Basis::Assumed && !is_idle;
            if let Some(growth) = growth.filter(|_| model.needs_the_service) {
                model.caveats.add(format!("In the files, lag grows by {}.", show::rate(growth)));
            }
        }
    }

    fn forecast_a_loop(&self, found: &RebalanceLoop, model: &mut Model) {
        self.set_service(None, model);
        upsets::write_loop(found, model);
        self.describe_the_topics(model);
    }

    fn describe_the_topics(&self, model: &mut Model) {
        let ages: Vec<_> = model.topics.iter_mut().map(topics::date_the_backlog).collect();
        defaults::mark_retention(&ages, model);
        self.note_changed_traffic(model);
        topics::note_busier_hours(self.observed, model);
    }

    fn replay(&mut self, model: &mut Model) -> Result<(), Problem> {
        let sizes = Sizes::of(&self.history, model).filter(|_| self.given.consumers.is_none());
        if let Some(sizes) = &sizes {
            self.course.set_sizes(sizes.by_interval(model));
        }
        let members = busy_members(model);
        self.set_service(
            self.course.usual_pace().map(|pace| pace.map(|pace| pace / members)),
            model,
        );
        let pace = members * threads_of_a_member(&model.settings) / model.service.value;
        self.course.replay(pace, model)?;
        if let Some(sizes) = &sizes {
            sizes.replay(&self.history, model);
        }
        let first_lag = self.observed.lag.as_ref().and_then(|lag| lag.points.first());
        let backlogs =
            self.backlogs_at(0, model).or(first_lag.map(|first| vec![vec![first.1.max(0.0)]]));
        for (topic, backlog) in model.topics.iter_mut().zip(backlogs.into_iter().flatten()) {
            topic.backlog = Known::read(backlog, "the first lag");
        }
        if model.topics.iter().all(|topic| topic.rate() == 0.0) {
            topics::spread(&mut model.topics, Known::read(1.0, ""));
        }
        defaults::size_polls(Some(f64::INFINITY), model);
        model.needs_the_service = model.service.basis == Basis::Assumed;
        Ok(())
    }

    /// The time at which the run starts, on the same clock as the snapshots.
    fn start(&self, model: &Model) -> Option<f64> {
        let of_lag = || Some(self.observed.lag.as_ref()?.points.last()?.0);
        match &model.trace {
            Some(trace) => Some(trace.start),
            None => self.history.times.last().copied().or_else(of_lag),
        }
    }

    /// Sets the service time from `--service`, or else from `pace`, which is one member's messages a second.
    fn set_service(&self, pace: Option<Known<f64>>, model: &mut Model) {
        let threads = threads_of_a_member(&model.settings);
        if let Some(seconds) = self.given.service {
            model.service = Known::read(seconds, "--service");
        } else if let Some(pace) = pace.filter(|pace| pace.value > 0.0) {
            model.service = pace.map(|pace| threads / pace);
        }
    }

    fn is_by_member(&self, model: &Model) -> bool {
        !model.is_shared() && self.history.rows.iter().all(|row| row.partition.is_some())
    }

    /// Each member's rows as `range` would assign them.
    /// For a share group, or for totals by topic, one owner has all.
    fn guessed_owners(&self, model: &Model) -> Vec<Vec<usize>> {
        if self.history.rows.is_empty() || !self.is_by_member(model) {
            return Vec::from_iter(Some(self.history.all_rows()).filter(|rows| !rows.is_empty()));
        }
        let sizes: Vec<_> =
            model.topics.iter().map(|topic| topic.partitions.value as usize).collect();
        let rows_of = |places: Vec<Place>| {
            places.iter().filter_map(|place| self.places.binary_search(place).ok()).collect()
        };
        let mut owners: Vec<Vec<usize>> = by_range(&sizes, model.members.value.max(1) as usize)
            .into_iter()
            .map(rows_of)
            .collect();
        owners.retain(|rows| !rows.is_empty());
        owners
    }

    /// The change in total lag a second, if the group was behind throughout.
    fn growth(&self) -> Option<f64> {
        let history = &self.history;
        let rows = history.all_rows();
        let is_behind = |lag: f64| lag > 500.0;
        let slopes = rows.iter().filter_map(|&row| history.slope(row, self.since, Row::backlog));
        let was_behind = (self.since..history.times.len())
            .all(|nth| history.total(&rows, nth, Row::backlog).is_some_and(is_behind));
        let of_column = || {
            let (_, last) = *self.observed.lag.as_ref()?.points.last()?;
            let (before, seconds) = self.course.recent()?;
            is_behind(before.min(last)).then(|| (last - before) / seconds)
        };
        let of_rows = if was_behind { slopes.reduce(|a, b| a + b) } else { None };
        of_rows.or_else(of_column)
    }

    /// The whole group's pace, for files that show no commits.
    fn total_pace(&self, growth: Option<f64>, model: &Model) -> Option<Known<f64>> {
        let while_behind = |pace| Known::inferred(pace, "the group's pace while it was behind");
        let has_rate = model.topics.iter().any(|topic| !topic.rates.is_assumed());
        let printed = self.history.snapshots.last().and_then(|snapshot| snapshot.rate_out);
        let lag: f64 = self.history.rows.iter().filter_map(Row::backlog).sum();
        match (printed, growth) {
            _ if self.observed.rate_out.is_some() => self
                .course
                .last_pace()
                .filter(|&pace| pace > 0.0)
                .map(while_behind)
                .or(self.course.usual_pace()),
            (Some(pace), _) if lag > 60.0 * pace => Some(while_behind(pace)),
            (Some(pace), _) => Some(members::from_bound(pace)),
            (None, Some(growth)) if has_rate => Some(while_behind(model.rate_in() - growth)),
            // Lag cannot fall faster than the group works.
            (None, Some(growth)) if -growth * ASSUMED_SERVICE > busy_members(model) => {
                Some(Known::assumed(-growth, "the files do not show it; --service gives it"))
            }
            _ if self.history.rows.is_empty() => self.course.usual_pace(),
            _ => None,
        }
    }

    fn derive_rate_in(&self, growth: f64, model: &mut Model) {
        let pace = busy_members(model) * threads_of_a_member(&model.settings) / model.service.value;
        let basis = if model.service.is_assumed() { Basis::Assumed } else { Basis::Inferred };
        let reason = format!(
            "the group's pace at this service time, plus the change in lag of {}",
            show::rate(growth)
        );
        topics::spread(&mut model.topics, Known { value: (pace + growth).max(0.0), basis, reason });
    }

    fn note_changed_traffic(&self, model: &mut Model) {
        let history = &self.history;
        let rows = history.all_rows();
        let before =
            self.since.checked_sub(1).and_then(|nth| history.change(&rows, nth, |row| row.end));
        let has_changed = |before: &stretch::Stretch| {
            (before.rate() - model.rate_in()).abs() > 0.2 * model.rate_in()
        };
        if let Some(before) = before.filter(has_changed)
            && self.given.rate.is_none()
        {
            model.caveats.add(format!(
                "Traffic has been {} for the last {}, and is taken to stay so. Before that, traffic was {}.",
                show::rate(model.rate_in()),
                show::time(history.seconds_since(self.since)),
                show::rate(before.rate())
            ));
        }
    }

    fn backlogs_at(&self, nth: usize, model: &Model) -> Option<Vec<Vec<f64>>> {
        self.history.times.get(nth + 1)?;
        let mut backlogs: Vec<_> =
            model.topics.iter().map(|topic| vec![0.0; topic.backlog.value.len()]).collect();
        for (row, &(topic, place)) in self.places.iter().enumerate() {
            let then = self.history.at(row, nth).unwrap_or(&self.history.rows[row]);
            backlogs[topic][place] = then.backlog().unwrap_or(0.0);
        }
        Some(backlogs)
    }

    /// What to check a replay against: the last period in which neither the traffic nor the group changed.
    fn evidence(&self, paces: &Paces, model: &Model) -> Evidence {
        let times = &self.history.times;
        let since = self.since.max(paces.steady_since);
        if model.topics.iter().all(|topic| topic.rates.is_assumed()) {
            return Evidence::Nothing;
        }
        if let Some(backlogs) = self.backlogs_at(since, model) {
            let places = |rows: &[usize]| rows.iter().map(|&row| self.places[row]).collect();
            let members = paces.owners.iter().map(|owner| places(&owner.rows)).collect();
            return Evidence::Earlier {
                seconds: times[times.len() - 1] - times[since],
                backlogs,
                members,
            };
        }
        match self.course.recent() {
            Some((lag, seconds)) if self.history.rows.is_empty() => Evidence::Earlier {
                seconds,
                backlogs: vec![vec![lag]],
                members: vec![vec![(0, 0)]],
            },
            _ => Evidence::Nothing,
        }
    }
}
