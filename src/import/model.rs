//! The pipeline that the files describe, before it is written as a scenario.

use super::known::Known;
use super::observed::Setting;
use crate::series::Series;

pub const HOUR: f64 = 3_600.0;

pub struct Model {
    pub group: String,
    pub topics: Vec<Topic>,
    pub members: Known<u64>,
    /// Seconds.
    pub service: Known<f64>,
    pub settings: Vec<Setting>,
    /// Traffic to replay from its start, where no lag was observed.
    pub trace: Option<Series>,
    pub notes: Vec<String>,
}

pub struct Topic {
    pub name: String,
    pub partitions: Known<u64>,
    /// By partition, or one total.
    pub backlog: Known<Vec<f64>>,
    /// A second: by partition, or one total.
    pub rates: Known<Vec<f64>>,
}

/// Only RocketMQ sets `client`, and its members have a pool.
pub fn threads_of_a_member(settings: &[Setting]) -> f64 {
    if settings.iter().any(|setting| setting.key == "client") { 20.0 } else { 1.0 }
}

impl Model {
    pub fn setting(&self, key: &str) -> Option<u64> {
        self.settings.iter().find(|setting| setting.key == key)?.value.parse().ok()
    }

    pub fn rate_in(&self) -> f64 {
        self.topics.iter().flat_map(|topic| &topic.rates.value).sum()
    }

    pub fn partitions(&self) -> u64 {
        self.topics.iter().map(|topic| topic.partitions.value).max().unwrap_or(1)
    }

    /// Long enough for the slowest member to drain, or if it never will, for the remedies to.
    pub fn duration(&self) -> f64 {
        if let Some(trace) = &self.trace {
            let span = trace
                .points
                .last()
                .zip(trace.points.first())
                .map_or(0.0, |(last, first)| last.0 - first.0);
            return (span + trace.usual_step().unwrap_or(1.0) + 60.0).ceil();
        }
        let capacity = threads_of_a_member(&self.settings) / self.service.value;
        let each = self.partitions().div_ceil(self.members.value.max(1)) as usize;
        let busiest = |of: fn(&Topic) -> &Vec<f64>| -> f64 {
            let of_topic = |topic: &Topic| match &of(topic)[..] {
                [total] => total * each as f64 / topic.partitions.value as f64,
                values => values
                    .windows(each.min(values.len()))
                    .map(|own| own.iter().sum())
                    .fold(0.0, f64::max),
            };
            self.topics.iter().map(of_topic).sum()
        };
        let backlog = busiest(|topic| &topic.backlog.value);
        let spare = capacity - busiest(|topic| &topic.rates.value);
        let seconds = 1.5 * backlog / if spare > 0.0 { spare } else { capacity / 2.0 };
        let unit = if seconds > 2.0 * HOUR { HOUR } else { 600.0 };
        ((seconds / unit).ceil() * unit).clamp(600.0, 168.0 * HOUR)
    }
}
