//! What the user allows a playbook: when changes can act, how much load they may add, and what they may give up.

use std::collections::BTreeSet;

use super::proposal::{Effort, Risk};
use crate::error::{Error, Problem};
use crate::scenario::Scenario;
use crate::units::{self, Time, Unit, show, write};

/// The time that an operator needs to type a command.
pub const REACTION: Time = Time::secs(60);
pub const DEPLOY_TIME: Time = Time::secs(15 * 60);
pub const CODE_TIME: Time = Time::secs(4 * 3_600);
/// The risks that the user must accept with `--allow`.
pub const GRAVE: [Risk; 3] = [Risk::Order, Risk::Loss, Risk::Refusals];

/// The terms as the user gave them.
#[derive(Clone, Default)]
pub struct Request {
    pub at: Option<Time>,
    pub deploy_time: Option<Time>,
    pub code_time: Option<Time>,
    /// A time or a time of day, as it was typed.
    pub by: Option<String>,
    pub max_load: Option<MaxLoad>,
    pub allowed: BTreeSet<Risk>,
    pub access: Access,
}

/// Where the advice is on a live source: the flags with which a printed command reaches that source.
#[derive(Clone, Default)]
pub struct Access {
    pub for_kafkas_tools: Option<String>,
    pub for_lagsim: Option<String>,
}

#[derive(Clone)]
pub struct Terms {
    pub access: Access,
    pub timing: Timing,
    pub max_load: Option<MaxLoad>,
    pub allowed: BTreeSet<Risk>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    /// The scenario is a design, and not an incident.
    FromTheStart,
    /// When a command, a change of settings and new code can act.
    At { command: Time, deploy: Time, code: Time },
}

/// The most that a group may finish in a second.
#[derive(Clone, Copy)]
pub enum MaxLoad {
    /// A multiple of the group's throughput if nothing is done, as in `2x`.
    Times(f64),
    Rate(f64),
}

impl Request {
    pub fn terms_for(&self, scenario: &Scenario) -> Result<Terms, Error> {
        let duration = scenario.settings.duration;
        // A scenario that starts with a backlog is an incident under way.
        let is_under_way = scenario.settings.topic.iter().any(|topic| topic.total_backlog() > 0);
        let timing = match self.at {
            Some(at) if at >= duration => {
                let what = format!(
                    "the run ends at {}, so no remedy would act",
                    show::time(duration.seconds())
                );
                return Err(
                    Problem::new(what, "choose an earlier time, or raise `duration`").at("--at")
                );
            }
            Some(at) => Timing::At { command: at, deploy: at, code: at },
            None if is_under_way || self.deploy_time.or(self.code_time).is_some() => {
                let command = if duration > REACTION { REACTION } else { Time::ZERO };
                let code =
                    self.code_time.unwrap_or(CODE_TIME.max(self.deploy_time.unwrap_or(Time::ZERO)));
                let deploy = self.deploy_time.unwrap_or(DEPLOY_TIME.min(code));
                Timing::At { command: command.min(deploy).min(code), deploy, code }
            }
            None => Timing::FromTheStart,
        };
        Ok(Terms {
            access: self.access.clone(),
            timing,
            max_load: self.max_load,
            allowed: self.allowed.clone(),
        })
    }

    /// The flags that were given, each after a space.
    pub fn as_flags(&self) -> String {
        let time = |time: Option<Time>| time.map(|time| write::time(time.seconds()));
        let load = |load: MaxLoad| match load {
            MaxLoad::Times(times) => format!("{times}x"),
            MaxLoad::Rate(rate) => write::rate(rate),
        };
        let allowed: Vec<_> = self.allowed.iter().map(|risk| risk.word()).collect();
        let flags = [
            ("at", time(self.at)),
            ("deploy-time", time(self.deploy_time)),
            ("code-time", time(self.code_time)),
            ("by", self.by.clone()),
            ("max-load", self.max_load.map(load)),
            ("allow", (!allowed.is_empty()).then(|| allowed.join(","))),
        ];
        flags
            .into_iter()
            .filter_map(|(name, value)| {
                Some(format!(" --{name} {}", crate::text::shell_word(&value?)))
            })
            .collect()
    }
}

impl Timing {
    /// None if changes hold from the start.
    pub fn of(self, effort: Effort) -> Option<Time> {
        let Timing::At { command, deploy, code } = self else { return None };
        Some(match effort {
            Effort::Command => command,
            Effort::Deploy => deploy,
            Effort::Code | Effort::Tuning => code,
        })
    }

    pub fn first(self) -> Option<Time> {
        self.of(Effort::Command)
    }
}

impl MaxLoad {
    pub fn parse(text: &str) -> Result<MaxLoad, Problem> {
        let load = match text.trim().strip_suffix(['x', 'X', '×']) {
            Some(times) => times
                .trim()
                .parse()
                .ok()
                .filter(|times: &f64| times.is_finite() && *times >= 1.0)
                .map(MaxLoad::Times),
            None => {
                units::parse(text, Unit::Rate).ok().filter(|&rate| rate > 0.0).map(MaxLoad::Rate)
            }
        };
        load.ok_or_else(|| {
            Problem::new(
                format!("`{text}` is not a valid load limit"),
                "write a multiple of today's throughput, 1x or more, or a rate such as 1500/s",
            )
        })
    }

    /// `today` is the rate if nothing is done.
    pub fn rate(self, today: f64) -> f64 {
        match self {
            MaxLoad::Times(times) => times * today,
            MaxLoad::Rate(rate) => rate,
        }
    }
}

/// The time of `--at`, `--deploy-time` or `--code-time`.
pub fn time(text: &str) -> Result<Time, Problem> {
    match units::parse(text, Unit::Time)? {
        ..0.0 => Err(Problem::new("that time is before the run starts", "make it 0s or later")),
        seconds if seconds > 30.0 * 86_400.0 => {
            Err(Problem::new("that time is over 30 days", "choose a time of 30 days or less"))
        }
        seconds => Ok(Time::from_seconds(seconds)),
    }
}
