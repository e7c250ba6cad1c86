//! How an objective stands: its messages on time and late, by window.

use crate::scenario::settings::Objective;
use crate::units::Time;

/// To tell one incident from the next, a window is cut into slices of about this length, or of `within` if
/// that is longer.
const SLICE: Time = Time::secs(60);
const MOST_SLICES: f64 = 2_000.0;

#[derive(Clone, Debug)]
pub struct Standing {
    within: Time,
    target: f64,
    /// The length of a window, and how many slices it has.
    length: Time,
    slices_each: usize,
    /// Only messages sent from `first_judged` to `last_judged` are judged.
    first_judged: Time,
    last_judged: Time,
    slices: Vec<Timeliness>,
}

/// The counts of a window, or of one slice of a window. A count can be fractional if an earlier stage passes
/// on only a share of its messages.
#[derive(Clone, Copy, Debug, Default)]
struct Timeliness {
    on_time: f64,
    late: f64,
    /// When the first and the last late message were sent.
    late_sent: Option<(Time, Time)>,
}

/// Consecutive windows or slices that miss the objective.
#[derive(Clone, Copy, Debug)]
pub struct Breach {
    pub from: Time,
    pub to: Time,
    /// When the breach's first late message was sent, when that message became late, and when the last one
    /// did.
    pub first_sent_at: Time,
    pub first_late_at: Time,
    pub last_late_at: Time,
}

impl Standing {
    /// Only an objective that `scores_an_alert` needs slices shorter than its windows.
    pub fn new(rules: &Objective, duration: Time, scores_an_alert: bool) -> Standing {
        let length = rules.window.unwrap_or(duration);
        let slice = SLICE.max(rules.within).max(duration.times(1.0 / MOST_SLICES));
        let slices_each =
            if scores_an_alert { (length.min(duration).0 / slice.0).max(1) as usize } else { 1 };
        Standing {
            within: rules.within,
            target: rules.target(),
            length,
            slices_each,
            first_judged: if rules.from > Time::ZERO { rules.from } else { Time(i64::MIN) },
            last_judged: duration - rules.within,
            slices: vec![
                Timeliness::default();
                ((duration.0 / length.0) as usize + 1) * slices_each
            ],
        }
    }

    /// A copy that ignores any message added later that is too young to be late at `now`.
    pub(super) fn as_of(&self, now: Time) -> Standing {
        Standing { last_judged: now - self.within, ..self.clone() }
    }

    /// The index of the slice that a message counts in. A message that is not judged gets -1 if it was sent
    /// too early, and `i64::MAX` if it was sent too late.
    #[inline(always)]
    pub(super) fn place_of(&self, sent_at: Time) -> i64 {
        if sent_at < self.first_judged {
            -1
        } else if sent_at > self.last_judged {
            i64::MAX
        } else if self.slices_each == 1 {
            sent_at.0.max(0) / self.length.0
        } else {
            (i128::from(sent_at.0.max(0)) * self.slices_each as i128 / i128::from(self.length.0))
                as i64
        }
    }

    #[inline(always)]
    fn slice_of(&mut self, sent_at: Time) -> Option<&mut Timeliness> {
        let place = usize::try_from(self.place_of(sent_at)).ok()?;
        self.slices.get_mut(place)
    }

    #[inline(always)]
    pub(super) fn add_finished(&mut self, sent_at: Time, took: Time, count: f64) {
        if took > self.within {
            self.add_late((sent_at, sent_at), count);
        } else if let Some(window) = self.slice_of(sent_at) {
            window.on_time += count;
        }
    }

    /// Counts late messages that were sent from `first` to `last`. Both times must lie in the same slice.
    pub(super) fn add_late(&mut self, (first, last): (Time, Time), count: f64) {
        if let Some(slice) = self.slice_of(first) {
            *slice = slice.plus(Timeliness {
                on_time: 0.0,
                late: count,
                late_sent: Some((first, last)),
            });
        }
    }

    fn windows(&self) -> impl Iterator<Item = Timeliness> {
        self.slices.chunks(self.slices_each).map(Timeliness::of_all)
    }

    pub fn target(&self) -> f64 {
        self.target
    }

    /// The share of all messages that were on time. None if no message is judged.
    pub fn share(&self) -> Option<f64> {
        Timeliness::of_all(&self.slices).share()
    }

    pub fn late(&self) -> f64 {
        Timeliness::of_all(&self.slices).late
    }

    pub fn worst(&self) -> Option<f64> {
        self.windows().filter_map(Timeliness::share).reduce(f64::min)
    }

    pub fn judged_windows(&self) -> usize {
        self.windows().filter_map(Timeliness::share).count()
    }

    pub fn breached_windows(&self) -> usize {
        self.windows().filter(|&window| self.is_breached(window)).count()
    }

    fn is_breached(&self, window: Timeliness) -> bool {
        window.share().is_some_and(|share| share < self.target)
    }

    /// Each series of consecutive windows that miss the objective.
    pub fn breaches(&self) -> Vec<Breach> {
        self.runs_among(self.windows(), self.length)
    }

    /// Each series of consecutive slices that miss the objective, within windows that miss it. An alert
    /// should warn of each incident.
    pub fn incidents(&self) -> Vec<Breach> {
        let slices = self.slices.chunks(self.slices_each).flat_map(|slices| {
            let counts = self.is_breached(Timeliness::of_all(slices));
            slices.iter().map(move |&slice| if counts { slice } else { Timeliness::default() })
        });
        self.runs_among(slices, Time(self.length.0 / self.slices_each as i64))
    }

    fn runs_among(&self, windows: impl Iterator<Item = Timeliness>, length: Time) -> Vec<Breach> {
        let mut breaches: Vec<Breach> = Vec::new();
        for (place, window) in (0..).zip(windows) {
            let (true, Some((first, last))) = (self.is_breached(window), window.late_sent) else {
                continue;
            };
            let from = Time(place * length.0);
            let to = from + length;
            let last_late_at = last + self.within;
            match breaches.last_mut() {
                Some(before) if before.to == from => {
                    *before = Breach { to, last_late_at, ..*before }
                }
                _ => breaches.push(Breach {
                    from,
                    to,
                    first_sent_at: first,
                    first_late_at: first + self.within,
                    last_late_at,
                }),
            }
        }
        breaches
    }

    /// Whether any window has over twice the late messages that the target allows, which is more than a rough
    /// count can be off by. A window that is not over is taken to end with `most` messages.
    pub fn is_beyond_saving(&self, most: f64) -> bool {
        let over = (self.last_judged.0.max(0) / self.length.0) as usize;
        let is_lost = |(place, window): (usize, Timeliness)| {
            let all = if place < over { window.on_time + window.late } else { most };
            window.late > 2.0 * (1.0 - self.target) * all + 1.0
        };
        self.windows().enumerate().any(is_lost)
    }
}

impl Timeliness {
    fn of_all(slices: &[Timeliness]) -> Timeliness {
        slices.iter().fold(Timeliness::default(), |all, &slice| all.plus(slice))
    }

    fn plus(self, other: Timeliness) -> Timeliness {
        let spans = self.late_sent.into_iter().chain(other.late_sent);
        Timeliness {
            on_time: self.on_time + other.on_time,
            late: self.late + other.late,
            late_sent: spans.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1))),
        }
    }

    fn share(self) -> Option<f64> {
        let all = self.on_time + self.late;
        (all > 0.0).then(|| self.on_time / all)
    }
}
