//! One broker, as the controller and the clients see it.

use crate::scenario::settings::Failure;
use crate::units::Time;

/// A broker's heartbeat interval and session timeout (`broker.heartbeat.interval.ms`,
/// `broker.session.timeout.ms`).
const HEARTBEAT: Time = Time::secs(2);
const SESSION: Time = Time::secs(9);
/// The controller looks for lapsed sessions this often, an eighth of the session.
const SESSION_CHECK: Time = Time::millis(1_125);
/// A client that has lost a broker asks for metadata about once a second, so it finds a new leader half a second late.
const METADATA_DELAY: Time = Time::millis(500);
/// A client waits this long for a silent broker's answer (`request.timeout.ms`).
const REQUEST_TIMEOUT: Time = Time::secs(30);

/// A broker that is down.
#[derive(Clone, Copy)]
pub struct Down {
    pub how: Failure,
    /// When the broker fell silent. A failure during a hang continues the hang's silence.
    pub silent_from: Time,
    /// When the controller takes the broker out of every ISR. Never, if the broker is back before its session ends.
    pub fenced_at: Time,
    pub is_fenced: bool,
    /// When the broker's clients turn to the new leaders.
    pub noticed_at: Time,
    pub back_at: Time,
}

/// How far the broker's heartbeat and the controller's check are into their periods, each as a share.
#[derive(Clone, Copy)]
pub struct Phase {
    pub heartbeat: f64,
    pub check: f64,
}

impl Down {
    /// A broker that fails `now`, and returns after `down_for`. `already` is its earlier failure, if it is
    /// still down.
    pub fn new(
        how: Failure,
        down_for: Time,
        already: Option<Down>,
        phase: Phase,
        now: Time,
    ) -> Down {
        let back_at = (now + down_for).max(already.map_or(now, |down| down.back_at));
        let hang = already.filter(|down| down.how == Failure::Hang);
        let silent_from = hang.map_or(now, |hang| hang.silent_from);
        let lapses_at = silent_from - HEARTBEAT.times(phase.heartbeat)
            + SESSION
            + SESSION_CHECK.times(1.0 - phase.check);
        let down = match how {
            Failure::Stop => Down {
                how,
                silent_from,
                fenced_at: now,
                is_fenced: false,
                noticed_at: now,
                back_at,
            },
            // A broker that restarts at once cannot register until its old session has ended.
            Failure::Kill => Down {
                how,
                silent_from,
                fenced_at: lapses_at,
                is_fenced: false,
                noticed_at: lapses_at + METADATA_DELAY,
                back_at: back_at.max(lapses_at),
            },
            Failure::Hang => Down {
                how,
                silent_from,
                fenced_at: if back_at < lapses_at { Time::NEVER } else { lapses_at },
                is_fenced: false,
                noticed_at: back_at.min(silent_from + REQUEST_TIMEOUT),
                back_at,
            },
        };
        match already {
            Some(earlier) if hang.is_some() && how == Failure::Hang => {
                Down { is_fenced: earlier.is_fenced, ..down }
            }
            Some(earlier) if earlier.fenced_at <= down.fenced_at => {
                Down { back_at: down.back_at, ..earlier }
            }
            _ => down,
        }
    }

    /// Whether the broker is back before the controller would fence it.
    pub fn stays_in_sync(&self) -> bool {
        self.fenced_at == Time::NEVER
    }
}
