//! From a scenario to the advice on it.

use rayon::prelude::*;

use super::assessment::Assessment;
use super::baseline::Baseline;
use super::baselines::Baselines;
use super::confirm::{self, Advised, Conclusion};
use super::load::LowCeiling;
use super::playbook::Playbook;
use super::progress::{Listener, Progress};
use super::proposal::Effort;
use super::schedule::{self, Size};
use super::search::{self, Rejected};
use super::terms::{Request, Terms};
use super::{horizon, way_back};
use crate::engine::Detail;
use crate::error::Error;
use crate::report::FinishedRun;
use crate::report::record::Run;
use crate::scenario::draws::Replications;
use crate::scenario::load::Headroom;
use crate::scenario::values::Grain;
use crate::scenario::{Scenario, parts};
use crate::trial::grain::{self, Purpose};

/// A run of more moves than this is long, and its seeds differ little.
const LARGE: f64 = 5e6;
/// How often the runs may be made longer.
const MOST_ROUNDS: usize = 4;
/// The limit, in seconds, on doubling the runs' length for the sake of one playbook.
const LONGEST_WAIT: f64 = 6.0 * 3_600.0;

pub struct Advice {
    /// With the user's deadline as a check, and with as long a `duration` as the playbooks need.
    pub scenario: Scenario,
    pub terms: Terms,
    /// Doing nothing, on the first seed that misses a goal, or else on the scenario's own.
    pub baseline: FinishedRun,
    pub nothing: Assessment,
    pub draws: Replications,
    pub answer: Conclusion,
    /// Other sizes of the first playbook, if that only adds pods.
    pub sizes: Vec<Size>,
    pub rejected: Vec<Rejected>,
}

/// What one search finds, in runs of one length.
struct Round {
    answer: Conclusion,
    rejected: Vec<Rejected>,
    /// When a better playbook would drain, after the runs' end.
    drains_later: Option<f64>,
}

/// What stays the same from round to round.
struct Adviser<'a> {
    terms: &'a Terms,
    draws: &'a Replications,
    progress: &'a Progress<'a>,
}

impl Advice {
    pub fn on(
        scenario: &Scenario,
        request: &Request,
        draws: Replications,
        listener: &dyn Listener,
    ) -> Result<Advice, Error> {
        let terms = request.terms_for(scenario)?;
        let scenario = request
            .by
            .as_ref()
            .map_or_else(|| Ok(scenario.clone()), |by| horizon::with_deadline(scenario, by))?;
        let progress = &Progress::new(listener);
        if scenario.open_question().is_some() {
            let baseline = Baseline::new(
                grain::suited_to(Purpose::Figures, &scenario)?,
                None,
                &terms,
                Detail::Full,
                progress,
            )?;
            let (baseline, nothing, answer) =
                (baseline.run().clone(), baseline.nothing, Conclusion::Undecided);
            return Ok(Advice {
                scenario,
                terms,
                baseline,
                nothing,
                draws,
                answer,
                sizes: Vec::new(),
                rejected: Vec::new(),
            });
        }
        let advice = Adviser { terms: &terms, draws: &draws, progress }.advise(scenario)?;
        // Runs that were stopped look like playbooks that fail.
        listener.go_on().map(|()| advice)
    }

    pub fn meets_the_goals(&self) -> bool {
        self.answer.meets_the_goals()
    }

    pub fn remedies(&self) -> &[Advised] {
        self.answer.remedies()
    }
}

impl<'a> Adviser<'a> {
    fn advise(&self, scenario: Scenario) -> Result<Advice, Error> {
        let mut scenario = self.long_enough_to_begin(scenario)?;
        let mut baselines = self.baselines(&scenario)?;
        let mut round = self.round(&scenario, &baselines)?;
        let ceiling = LowCeiling::of(baselines.as_written().run(), self.terms.max_load);
        // Under a ceiling that is below the traffic, no length of run lets a playbook drain.
        for _ in (0..MOST_ROUNDS).filter(|_| ceiling.is_none()) {
            let Some(longer) = self.longer(&scenario, &round) else { break };
            // A longer run may be too large, and then the shorter one's answer stands.
            let Ok(on_longer) = self.baselines(&longer) else { break };
            round = self.round(&longer, &on_longer)?;
            (scenario, baselines) = (longer, on_longer);
        }
        let Round { mut answer, rejected, .. } = round;
        let mut sizes = Vec::new();
        if let Conclusion::Playbooks(playbooks) = &mut answer {
            self.add_ways_back(playbooks, &mut scenario, &mut baselines)?;
            let own = baselines.on_its_own_seed();
            playbooks
                .par_iter_mut()
                .for_each(|one| one.steps = schedule::steps(&one.playbook, &one.trial, own));
            sizes.extend(
                answer
                    .first()
                    .into_iter()
                    .flat_map(|first| schedule::other_sizes(&first.playbook, own)),
            );
        }
        let baseline = baselines.as_written();
        let mut nothing = baseline.nothing.clone();
        nothing.cases = baselines.cases_passed()?;
        Ok(Advice {
            scenario,
            terms: self.terms.clone(),
            baseline: baseline.run().clone(),
            nothing,
            draws: self.draws.clone(),
            answer,
            sizes,
            rejected,
        })
    }

    fn baselines(&self, scenario: &Scenario) -> Result<Baselines<'a>, Error> {
        Baselines::new(scenario, self.terms, self.draws, self.progress)
    }

    /// Long enough for the deadline, for a backlog that drains by itself, and for a deploy to show its effect.
    fn long_enough_to_begin(&self, mut scenario: Scenario) -> Result<Scenario, Error> {
        let deadline = horizon::deadline(&scenario.settings);
        scenario =
            deadline.and_then(|at| horizon::lengthened(&scenario, 1.05 * at)).unwrap_or(scenario);
        for _ in 0..MOST_ROUNDS {
            let for_figures = grain::suited_to(Purpose::Figures, &scenario)?;
            let quick = if grain::is_affordable(Purpose::Figures, &for_figures) {
                for_figures
            } else {
                grain::at(Grain::Flow, &scenario)?
            };
            let run = self.progress.run(&quick, Detail::Full)?;
            let by_itself = horizon::drains_later(&Run::of(0, &run)).filter(|_| deadline.is_none());
            if let Some(longer) =
                by_itself.and_then(|at| horizon::lengthened(&scenario, horizon::MARGIN * at))
            {
                scenario = longer;
                continue;
            }
            self.progress.listener.on_forecast(&run);
            let longer = self
                .with_time_for(Effort::Deploy, &scenario)
                .filter(|_| deadline.is_none())
                .filter(|_| !run.passed() || run.figures().drained_at.is_none());
            return Ok(longer.unwrap_or(scenario));
        }
        Ok(scenario)
    }

    /// The scenario, lengthened to twice the time at which a change of this `effort` acts.
    fn with_time_for(&self, effort: Effort, scenario: &Scenario) -> Option<Scenario> {
        horizon::lengthened(scenario, 2.0 * self.terms.timing.of(effort)?.seconds())
    }

    /// A longer scenario, if a better answer may lie past the end of this one.
    fn longer(&self, scenario: &Scenario, round: &Round) -> Option<Scenario> {
        let of_the_first = round.answer.first().and_then(|first| first.trial.drains_later);
        let for_a_drain = round
            .drains_later
            .or(of_the_first)
            .and_then(|at| horizon::lengthened(scenario, horizon::MARGIN * at));
        // New code that misses a deadline is still worth showing, if nothing quicker helps at all.
        let needs_code = match horizon::deadline(&scenario.settings) {
            Some(_) => !round.answer.meets_the_goals() && round.answer.first().is_none(),
            None => !round.answer.meets_the_goals(),
        };
        for_a_drain.or_else(|| self.with_time_for(Effort::Code, scenario).filter(|_| needs_code))
    }

    fn round(&self, scenario: &Scenario, baselines: &Baselines<'_>) -> Result<Round, Error> {
        let Some(quick) = baselines.for_search()? else {
            let headroom = Headroom::of(scenario, |heavier| baselines.can_take(&heavier));
            return Ok(Round {
                answer: Conclusion::NothingToDo(headroom),
                rejected: Vec::new(),
                drains_later: None,
            });
        };
        self.part_by_part(scenario, baselines)?.map_or_else(|| self.search(&quick, baselines), Ok)
    }

    /// The runs are made longer if they would end before the way back shows, and then every playbook is run again.
    fn add_ways_back(
        &self,
        playbooks: &mut [Advised],
        scenario: &mut Scenario,
        baselines: &mut Baselines<'a>,
    ) -> Result<(), Error> {
        if !playbooks.iter().any(way_back::is_possible) {
            return Ok(());
        }
        let Some(calm) = baselines.for_search()?.and_then(|quick| quick.after_the_incident())
        else {
            return Ok(());
        };
        let ways_back: Vec<_> = playbooks
            .par_iter()
            .map(|one| way_back::is_possible(one).then(|| way_back::added_to(one, &calm))?)
            .collect();
        let needed = ways_back[0].as_ref().map(|_| way_back::time_needed(&playbooks[0]));
        if let Some(longer) = needed.and_then(|seconds| horizon::lengthened(scenario, seconds)) {
            let on_longer = self.baselines(&longer)?;
            let again = |one: &Advised| {
                on_longer
                    .try_out(&one.playbook)
                    .filter(|trial| trial.passes() == one.trial.passes())
            };
            if let Some(trials) = playbooks.par_iter().map(again).collect::<Option<Vec<_>>>() {
                playbooks.iter_mut().zip(trials).for_each(|(one, trial)| one.trial = trial);
                (*scenario, *baselines) = (longer, on_longer);
            }
        }
        playbooks.par_iter_mut().zip(ways_back).for_each(|(one, playbook)| {
            if let Some(whole) =
                playbook.and_then(|playbook| way_back::confirmed(one, &playbook, baselines))
            {
                *one = whole;
            }
        });
        Ok(())
    }

    /// Searches for groups that share nothing one at a time, with the others left out of each run. None if the
    /// scenario is all one part, or if no part misses a goal by itself.
    fn part_by_part(
        &self,
        scenario: &Scenario,
        whole: &Baselines<'_>,
    ) -> Result<Option<Round>, Error> {
        let parts = parts::independent(&scenario.settings, &scenario.phases);
        if parts.len() < 2 {
            return Ok(None);
        }
        let mut rounds = Vec::new();
        for part in parts {
            // A part is small, but needs no finer grain than the whole scenario will be confirmed at.
            let Ok(alone) = parts::alone(&part, &grain::suited_to(Purpose::Figures, scenario)?)
            else {
                return Ok(None);
            };
            // With checks, the goals are the checks alone, so a part that has none has no goal to miss.
            if alone.settings.checks.is_empty() && !scenario.settings.checks.is_empty() {
                continue;
            }
            let baselines = self.baselines(&alone)?;
            rounds.extend(
                baselines.for_search()?.map(|quick| self.search(&quick, &baselines)).transpose()?,
            );
        }
        let drains_later = rounds.iter().filter_map(|round| round.drains_later).reduce(f64::max);
        let (answers, rejected): (Vec<_>, Vec<_>) =
            rounds.into_iter().map(|round| (round.answer, round.rejected)).unzip();
        let rejected = rejected.into_iter().flatten().collect();
        Ok((!answers.is_empty()).then(|| Round {
            answer: confirm::combined(&answers, whole),
            rejected,
            drains_later,
        }))
    }

    /// If all that passes in the search fails in too many other cases, the search runs once more, in one of those.
    fn search(&self, baseline: &Baseline<'_>, baselines: &Baselines<'_>) -> Result<Round, Error> {
        let on = |baseline: &Baseline<'_>| {
            let found = search::run(baseline, self.progress);
            let first = found
                .passing
                .first()
                .filter(|tried| tried.trial.is_an_answer())
                .map(|tried| tried.playbook.clone());
            let drains_later = found.drains_later;
            let (answer, rejected) = confirm::best(found, baselines, baseline);
            (Round { answer, rejected, drains_later }, first)
        };
        let (mut round, first) = on(baseline);
        // A cure of the fault itself may fail in the slowest cases only because the runs end too soon.
        let is_lost = |first: &Playbook| {
            first.removes_the_fault()
                && round.answer.first().is_some_and(|best| !best.playbook.includes(first))
        };
        let settings = &baseline.scenario().settings;
        if first.as_ref().is_some_and(is_lost) && horizon::deadline(settings).is_none() {
            round.drains_later = round
                .drains_later
                .or(Some(2.0 * settings.duration.seconds()).filter(|&at| at < LONGEST_WAIT));
        }
        let Some(first) = first.filter(|_| !round.answer.meets_the_goals()) else {
            return Ok(round);
        };
        Ok(baselines.defeating(&first)?.map_or(round, |worse| on(&worse).0))
    }
}

/// The default number of seeds. An uncertain scenario needs only one, since each of its cases has its own
/// seed.
pub fn usual_seeds(scenario: &Scenario) -> u64 {
    match scenario.size_at_grain(scenario.settings.grain).moves {
        _ if !scenario.uncertain.is_empty() => 1,
        LARGE.. => 2,
        _ => 3,
    }
}
