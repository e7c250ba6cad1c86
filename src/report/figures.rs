//! Lost, refused, peak lag and drain time for a whole pipeline. Headlines, rankings and advice all use these
//! figures. A *work* is the messages of a main group, whichever of its helpers finishes them.

use crate::scenario::measure::Measure;

/// A run's results, whether the run has just ended or was read from `runs.jsonl`.
pub trait ByMeasure {
    /// One result of each group, producer or other thing that has this measure.
    fn all(&self, measure: Measure, part: Part) -> Vec<Option<f64>>;

    /// The messages that no group of their topic was ever given.
    fn unread(&self) -> f64;

    fn sum(&self, measure: Measure, part: Part) -> f64 {
        self.all(measure, part).into_iter().flatten().fold(0.0, |sum, value| sum + value)
    }

    fn highest(&self, measure: Measure, part: Part) -> f64 {
        self.all(measure, part).into_iter().flatten().fold(0.0, f64::max)
    }
}

/// Which of a measure's results is meant. A counter or a moment has only the `Whole`.
#[derive(Clone, Copy)]
pub enum Part {
    Whole,
    Peak,
    End,
    P99,
}

#[derive(Clone, Copy, Debug)]
pub struct Figures {
    pub lost: Lost,
    pub refused: Refused,
    /// The highest lag of any group, as Kafka's tools show it.
    pub peak_lag: f64,
    /// The most unfinished messages of any work.
    pub peak_backlog: f64,
    /// When the last work to drain has drained, in seconds. None if any work ends behind.
    pub drained_at: Option<f64>,
}

/// Messages that are written and never finished, summed over all works and topics.
#[derive(Clone, Copy, Debug)]
pub struct Lost {
    /// Deleted by retention, or passed over by a reset or a commit.
    pub passed_over: f64,
    /// Out of retries, with no dead-letter topic.
    pub skipped: f64,
    /// Written before the topic's groups start reading, or after they stop.
    pub unread: f64,
}

/// Sends that never reach their topic, summed over all producers.
#[derive(Clone, Copy, Debug)]
pub struct Refused {
    pub rejected: f64,
    pub failed: f64,
    /// Sends that their producer still holds at the end. Holding them has only moved the backlog upstream.
    pub held: f64,
}

impl Part {
    /// The last key of the result's path, such as `peak`. `Whole` adds no key.
    pub fn key(self) -> Option<&'static str> {
        match self {
            Part::Whole => None,
            Part::Peak => Some("peak"),
            Part::End => Some("end"),
            Part::P99 => Some("p99"),
        }
    }
}

impl Figures {
    pub fn of(run: &impl ByMeasure) -> Figures {
        let drains = run.all(Measure::WorkDrainedAt, Part::Whole).into_iter();
        // A work that never starts has no backlog, and nothing to drain.
        let mut of_started =
            drains.zip(run.all(Measure::WorkBacklog, Part::Peak)).filter(|work| work.1.is_some());
        Figures {
            lost: Lost {
                passed_over: run.sum(Measure::WorkLost, Part::Whole),
                skipped: run.sum(Measure::WorkSkipped, Part::Whole),
                unread: run.unread(),
            },
            refused: Refused {
                rejected: run.sum(Measure::Rejected, Part::Whole),
                failed: run.sum(Measure::Failed, Part::Whole),
                held: run.sum(Measure::Waiting, Part::End),
            },
            peak_lag: run.highest(Measure::Lag, Part::Peak),
            peak_backlog: run.highest(Measure::WorkBacklog, Part::Peak),
            drained_at: of_started.try_fold(0.0, |last: f64, work| Some(last.max(work.0?))),
        }
    }
}

impl Lost {
    pub fn total(self) -> f64 {
        self.passed_over + self.skipped + self.unread
    }
}

impl Refused {
    pub fn total(self) -> f64 {
        self.rejected + self.failed + self.held
    }
}
