//! How an objective stands: its messages on time and late, by window.

use crate::scenario::settings::Objective;
use crate::units::Time;

#[derive(Clone, Debug)]
pub struct Standing {
    within: Time,
    target: f64,
    length: Time,
    /// Messages sent from the one to the other are judged.
    first_judged: Time,
    last_judged: Time,
    windows: Vec<Window>,
}

/// Counts are not whole where an earlier stage passes on a share of its messages.
#[derive(Clone, Copy, Debug, Default)]
struct Window {
    on_time: f64,
    late: f64,
    /// When the first and the last late message were sent.
    late_sent: Option<(Time, Time)>,
}

/// Windows that miss the objective, one after another.
#[derive(Clone, Copy, Debug)]
pub struct Breach {
    pub from: Time,
    pub to: Time,
    /// When its first late message was sent, when that became late, and when its last did.
    pub first_sent_at: Time,
    pub first_late_at: Time,
    pub last_late_at: Time,
}

impl Standing {
    pub fn new(rules: &Objective, duration: Time) -> Standing {
        let length = rules.window.unwrap_or(duration);
        Standing {
            within: rules.within,
            target: rules.target(),
            length,
            first_judged: if rules.from > Time::ZERO { rules.from } else { Time(i64::MIN) },
            last_judged: duration - rules.within,
            windows: vec![Window::default(); (duration.0 / length.0) as usize + 1],
        }
    }

    /// A copy that leaves out any further message that is not yet late `now`.
    pub(super) fn as_of(&self, now: Time) -> Standing {
        Standing { last_judged: now - self.within, ..self.clone() }
    }

    /// Which window a message counts in. Those that are not judged come before or after all windows.
    #[inline(always)]
    pub(super) fn place_of(&self, sent_at: Time) -> i64 {
        if sent_at < self.first_judged {
            -1
        } else if sent_at > self.last_judged {
            i64::MAX
        } else {
            sent_at.0.max(0) / self.length.0
        }
    }

    #[inline(always)]
    fn window_of(&mut self, sent_at: Time) -> Option<&mut Window> {
        let place = usize::try_from(self.place_of(sent_at)).ok()?;
        self.windows.get_mut(place)
    }

    #[inline(always)]
    pub(super) fn add_finished(&mut self, sent_at: Time, took: Time, count: f64) {
        if took > self.within {
            self.add_late((sent_at, sent_at), count);
        } else if let Some(window) = self.window_of(sent_at) {
            window.on_time += count;
        }
    }

    /// They were sent from `first` to `last`, in one window.
    pub(super) fn add_late(&mut self, (first, last): (Time, Time), count: f64) {
        if let Some(window) = self.window_of(first) {
            let (earliest, latest) = window.late_sent.unwrap_or((first, last));
            window.late_sent = Some((earliest.min(first), latest.max(last)));
            window.late += count;
        }
    }

    pub fn target(&self) -> f64 {
        self.target
    }

    /// The share of all messages that were on time. None if no message is judged.
    pub fn share(&self) -> Option<f64> {
        let on_time = self.windows.iter().map(|window| window.on_time).sum();
        Window { on_time, late: self.late(), late_sent: None }.share()
    }

    pub fn late(&self) -> f64 {
        self.windows.iter().map(|window| window.late).sum()
    }

    pub fn worst(&self) -> Option<f64> {
        self.windows.iter().filter_map(Window::share).reduce(f64::min)
    }

    pub fn judged_windows(&self) -> usize {
        self.windows.iter().filter_map(Window::share).count()
    }

    pub fn breached_windows(&self) -> usize {
        self.windows.iter().filter(|window| self.is_breached(window)).count()
    }

    fn is_breached(&self, window: &Window) -> bool {
        window.share().is_some_and(|share| share < self.target)
    }

    pub fn breaches(&self) -> Vec<Breach> {
        let mut breaches: Vec<Breach> = Vec::new();
        for (place, window) in (0..).zip(&self.windows) {
            let (true, Some((first, last))) = (self.is_breached(window), window.late_sent) else {
                continue;
            };
            let from = Time(place * self.length.0);
            let to = from + self.length;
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

    /// Whether a window has missed the objective by more than a rough count can be off. One that is not
    /// over may yet get up to `most` messages.
    pub fn is_beyond_saving(&self, most: f64) -> bool {
        let over = (self.last_judged.0.max(0) / self.length.0) as usize;
        let is_lost = |(place, window): (usize, &Window)| {
            let all = if place < over { window.on_time + window.late } else { most };
            window.late > 2.0 * (1.0 - self.target) * all + 1.0
        };
        self.windows.iter().enumerate().any(is_lost)
    }
}

impl Window {
    fn share(&self) -> Option<f64> {
        let all = self.on_time + self.late;
        (all > 0.0).then(|| self.on_time / all)
    }
}
