//! Axes: their range, and ticks at round values in human units.

use crate::scenario::settings::Settings;
use crate::units::{Unit, WallClock, show};

#[derive(Clone)]
pub struct Axis {
    pub unit: Unit,
    /// Whether the axis turns logarithmic when its values span more than three decades.
    pub may_be_log: bool,
    /// The axis's least value, unless the axis is logarithmic.
    pub start: f64,
    /// With a clock, the axis shows times of day.
    pub clock: Option<WallClock>,
    /// A fixed greatest value. Without one, the axis ends a little above the data.
    pub end: Option<f64>,
    /// Names in place of numbers; the nth stands at n + 0.5.
    pub names: Vec<String>,
    pub title: String,
}

pub struct Scale {
    low: f64,
    high: f64,
    pub is_log: bool,
    pub ticks: Vec<(f64, String)>,
}

const TIME_STEPS: [f64; 20] = [
    1.0, 2.0, 5.0, 10.0, 15.0, 30.0, 60.0, 120.0, 300.0, 600.0, 900.0, 1_800.0, 3_600.0, 7_200.0,
    10_800.0, 21_600.0, 43_200.0, 86_400.0, 172_800.0, 432_000.0,
];

impl Default for Axis {
    fn default() -> Axis {
        Axis::of(Unit::Count)
    }
}

impl Axis {
    pub fn of(unit: Unit) -> Axis {
        Axis {
            unit,
            may_be_log: false,
            start: 0.0,
            clock: None,
            end: None,
            names: Vec::new(),
            title: String::new(),
        }
    }

    pub fn log(unit: Unit) -> Axis {
        Axis { may_be_log: true, ..Axis::of(unit) }
    }

    /// A time axis over the whole of a run.
    pub fn clock(settings: &Settings) -> Axis {
        let end = Some(settings.duration.seconds());
        Axis { end, clock: settings.starts_at.clone(), ..Axis::of(Unit::Time) }
    }

    pub fn named(names: Vec<String>) -> Axis {
        Axis { names, ..Axis::default() }
    }

    pub fn titled(self, title: impl Into<String>) -> Axis {
        Axis { title: title.into(), ..self }
    }

    pub fn shown(&self, value: f64) -> String {
        match (self.names.get(value as usize), &self.clock) {
            (Some(name), _) => name.clone(),
            (None, Some(clock)) => clock.at(value),
            (None, None) => show::quantity(value, self.unit),
        }
    }

    /// A scale that holds `values`, with at most about `most_ticks` ticks. The range does not depend on
    /// `most_ticks`.
    pub fn scale(&self, values: impl Iterator<Item = f64>, most_ticks: usize) -> Scale {
        if !self.names.is_empty() {
            let ticks = self
                .names
                .iter()
                .enumerate()
                .map(|(index, name)| (index as f64 + 0.5, name.clone()));
            let ticks = ticks.step_by(self.names.len().div_ceil(most_ticks.max(1))).collect();
            return Scale { low: 0.0, high: self.names.len() as f64, is_log: false, ticks };
        }
        let (least, most) = values
            .filter(|value| value.is_finite() && *value > 0.0)
            .fold((f64::INFINITY, 0.0), |(least, most): (f64, f64), value| {
                (least.min(value), most.max(value))
            });
        if self.may_be_log && most / least > 1_000.0 {
            return self.log_scale(least.max(most / 1e9), most, most_ticks);
        }
        let high = self.end.unwrap_or(if most > 0.0 { most * 1.12 } else { 1.0 });
        let least_step = (high - self.start) / most_ticks.max(2) as f64;
        let least_step = if self.clock.is_some() { least_step.max(1.0) } else { least_step };
        let step = self.round_step(least_step, most.fract() == 0.0 && least >= 1.0);
        // Ticks fall on round times of the wall clock.
        let offset = self.clock.as_ref().map_or(0.0, WallClock::seconds_into_the_day);
        let first = ((self.start + offset) / step).ceil() * step - offset;
        let values = (0..1_000)
            .map(|index| first + f64::from(index) * step)
            .take_while(|value| *value <= high * 1.000_001);
        Scale {
            low: self.start,
            high,
            is_log: false,
            ticks: values.map(|value| (value, self.tick(value, step))).collect(),
        }
    }

    fn log_scale(&self, least: f64, most: f64, most_ticks: usize) -> Scale {
        let low = least / 1.5;
        let high = most * 2.0;
        let decades = (low.log10().ceil() as i32..=high.log10().floor() as i32)
            .map(|power| 10f64.powi(power));
        let mut values: Vec<_> =
            decades.filter(|value| self.unit != Unit::Time || *value <= 10.0).collect();
        if self.unit == Unit::Time {
            values.extend(
                [60.0, 600.0, 3_600.0, 21_600.0, 86_400.0, 864_000.0, 8_640_000.0]
                    .into_iter()
                    .filter(|value| (low..high).contains(value)),
            );
        }
        let stride = values.len().div_ceil(most_ticks.max(2)).max(1);
        Scale {
            low,
            high,
            is_log: true,
            ticks: values
                .into_iter()
                .step_by(stride)
                .map(|value| (value, self.tick(value, value)))
                .collect(),
        }
    }

    fn round_step(&self, least: f64, is_whole: bool) -> f64 {
        let decimal = |least: f64| {
            let decade = 10f64.powf(least.log10().floor());
            [1.0, 2.0, 5.0]
                .into_iter()
                .map(|factor| factor * decade)
                .find(|step| *step >= least)
                .unwrap_or(10.0 * decade)
        };
        match self.unit {
            Unit::Time if least > 0.5 => TIME_STEPS
                .into_iter()
                .find(|step| *step >= least)
                .unwrap_or_else(|| decimal(least / 86_400.0) * 86_400.0),
            Unit::Size => 2f64.powf(least.log2().ceil()).max(1.0),
            Unit::Count if is_whole => decimal(least).max(1.0),
            _ => decimal(least),
        }
    }

    fn tick(&self, value: f64, step: f64) -> String {
        match self.unit {
            _ if self.clock.is_some() => self.shown(value),
            _ if value == 0.0 => "0".to_owned(),
            // Far from zero, three figures would not tell the ticks apart.
            Unit::Time if self.start > 0.0 => show::time_in_full(value),
            // All ticks of an axis take the unit of its step.
            Unit::Time if step >= 1.0 => {
                let units = [(86_400.0, "d"), (3_600.0, "h"), (60.0, "min")];
                let (unit, name) =
                    units.into_iter().find(|(unit, _)| step >= *unit).unwrap_or((1.0, "s"));
                format!("{} {name}", show::figures(value / unit))
            }
            Unit::Count => show::short(value),
            Unit::Rate => format!("{}/s", show::short(value)),
            unit => show::quantity(value, unit),
        }
    }
}

impl Scale {
    /// Where a value lies along the axis, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let share = if self.is_log {
            (value.max(self.low) / self.low).ln() / (self.high / self.low).ln()
        } else {
            (value - self.low) / (self.high - self.low)
        };
        share.clamp(0.0, 1.0)
    }
}
