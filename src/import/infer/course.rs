//! A group's totals over time, from a dashboard's columns or from its snapshots.

use super::history::History;
use super::members::from_bound;
use super::scaling::Size;
use super::stretch::{is_behind, median};
use crate::error::Problem;
use crate::import::known::Known;
use crate::import::model::{Evidence, Model, Slowdown};
use crate::import::observed::Observed;
use crate::import::snapshot::Row;
use crate::import::traffic::Traffic;
use crate::series::Series;
use crate::units::{rounded, show};

/// A pace below the share `SLOW` of the usual pace is a slowdown, and below `STOPPED` it is a stop.
const SLOW: f64 = 0.75;
const STOPPED: f64 = 0.02;
const MOST_SLOWDOWNS: usize = 50;

pub struct Totals(Vec<Interval>);

/// The time between two snapshots or rows. Rates are in messages a second.
struct Interval {
    at: f64,
    seconds: f64,
    /// The lag at the interval's start and at its end.
    lags: Option<(f64, f64)>,
    rate_in: Option<f64>,
    rate_out: Option<f64>,
    /// `None` in a group whose size never changes.
    size: Option<Size>,
}

impl Totals {
    /// Takes the totals from the snapshots if there are several.
    /// CSV columns fill in whatever the snapshots lack.
    pub fn of(history: &History, observed: &Observed) -> Totals {
        let rows = history.all_rows();
        let columns = [&observed.lag, &observed.rate_in, &observed.rate_out];
        let has_snapshots = history.times.len() > 1;
        let times: Vec<_> = match columns.into_iter().flatten().next() {
            Some(series) if !has_snapshots => series.points.iter().map(|point| point.0).collect(),
            _ => history.times.clone(),
        };
        let interval = |nth: usize| {
            let (at, end) = (times[nth], times[nth + 1]);
            let lag = |nth: usize| match has_snapshots {
                true => history.total(&rows, nth, Row::backlog),
                false => value_at(&observed.lag, times[nth]),
            };
            let rate = |figure| {
                Some(has_snapshots.then(|| history.change(&rows, nth, figure))??.rate().max(0.0))
            };
            let lags = lag(nth).zip(lag(nth + 1));
            let growth = lags.map(|(first, last)| (last - first) / (end - at));
            let rate_in = rate(|row| row.end).or(value_at(&observed.rate_in, at));
            let rate_out = rate(|row| row.committed).or(value_at(&observed.rate_out, at));
            Interval {
                at,
                seconds: end - at,
                lags,
                size: None,
                rate_in: rate_in
                    .or(rate_out.zip(growth).map(|(out, growth)| (out + growth).max(0.0))),
                rate_out: rate_out
                    .or(rate_in.zip(growth).map(|(rate, growth)| (rate - growth).max(0.0))),
            }
        };
        Totals((0..times.len().saturating_sub(1)).map(interval).collect())
    }

    /// Sets the rate in of every interval, and derives any missing rate out from the change in lag.
    pub fn set_rate_in(&mut self, rate: f64) {
        for interval in &mut self.0 {
            interval.rate_in = Some(rate);
            let growth = interval.lags.map(|(first, last)| (last - first) / interval.seconds);
            interval.rate_out = interval.rate_out.or(growth.map(|growth| (rate - growth).max(0.0)));
        }
    }

    pub fn set_sizes(&mut self, sizes: impl Iterator<Item = Size>) {
        self.0.iter_mut().zip(sizes).for_each(|(interval, size)| interval.size = Some(size));
    }

    /// The whole group's pace when healthy, which is the pace at which it has drained a backlog. For a group
    /// that was never behind, the pace is assumed from the most that the group did.
    pub fn usual_pace(&self) -> Option<Known<f64>> {
        let paces = |is_wanted: fn(&Interval) -> bool| {
            self.0.iter().filter(move |one| is_wanted(one)).filter_map(Interval::pace)
        };
        let draining =
            median(paces(|one| one.is_busy() && one.lags.is_some_and(|lags| lags.1 < lags.0)));
        let behind = draining.or(median(paces(Interval::is_busy))).filter(|&pace| pace > 0.0);
        let kept_up = paces(|one| !one.is_busy()).reduce(f64::max).filter(|&pace| pace > 0.0);
        let usually = median(paces(|one| !one.is_busy())).unwrap_or(0.0);
        match behind.filter(|&pace| pace >= usually) {
            Some(pace) => Some(Known::inferred(pace, "the group's pace while it was behind")),
            None => kept_up.map(from_bound),
        }
    }

    /// The group's pace at the end, if it is behind then.
    pub fn last_pace(&self) -> Option<f64> {
        median(
            self.0
                .iter()
                .rev()
                .take(3)
                .take_while(|one| one.is_behind())
                .map_while(|one| one.rate_out),
        )
    }

    /// The lag two intervals before the end (or one, if there is only one),
    /// and the seconds from then to the end.
    pub fn recent(&self) -> Option<(f64, f64)> {
        let recent = &self.0[self.0.len().saturating_sub(2)..];
        Some((recent.first()?.lags?.0, recent.iter().map(|one| one.seconds).sum()))
    }

    /// A bound on lag that the group stays well under while it keeps up: three times its highest lag then,
    /// and at least ten seconds of traffic.
    fn most_lag_when_calm(&self) -> Option<f64> {
        let first = self.0.iter().find_map(|one| one.lags)?.0;
        let calm = self.0.iter().filter(|one| !one.is_behind());
        let bounds =
            calm.filter_map(|one| Some((3.0 * one.lags?.1).max(10.0 * one.rate_in.unwrap_or(0.0))));
        // No remedy can undo the lag with which the replay starts.
        Some(rounded(bounds.fold(100.0, f64::max).max(1.2 * first), 2))
    }

    /// Makes the model a replay from the first row, in place of a forecast from the last.
    /// `pace` is the group's usual pace.
    pub fn replay(&self, pace: f64, model: &mut Model) -> Result<(), Problem> {
        let known = || self.0.iter().filter_map(|one| Some((one, one.rate_in?)));
        let Some(start) = known().next().map(|(first, _)| first.at) else {
            let fix =
                "give two snapshots or more with their times, a column of the rate in, or --rate";
            return Err(Problem::new(
                "the files show no traffic over time, so there is nothing to replay",
                fix,
            ));
        };
        let steps = known().map(|(one, rate)| (one.at + one.seconds - start, rate)).collect();
        model.trace = Some(Traffic { name: "the rate in".to_owned(), start, steps });
        model.most_lag = self.most_lag_when_calm();
        let lags = self
            .0
            .iter()
            .filter(|one| one.at >= start)
            .filter_map(|one| Some((one.at - start, one.lags?.0)));
        model.evidence = Evidence::Totals(lags.collect());
        for one in self.0.iter().filter(|one| one.at >= start && one.is_busy()) {
            let Some(speed) = one.slow_speed(pace) else { continue };
            let speed = if speed < STOPPED { 0.0 } else { speed };
            match model.slowdowns.last_mut() {
                Some(last)
                    if (last.at + last.lasts - (one.at - start)).abs() < 1e-3
                        && (speed - last.speed).abs() <= 0.3 * last.speed =>
                {
                    last.speed = (last.speed * last.lasts + speed * one.seconds)
                        / (last.lasts + one.seconds);
                    last.lasts += one.seconds;
                }
                _ => {
                    model.slowdowns.push(Slowdown { at: one.at - start, lasts: one.seconds, speed })
                }
            }
        }
        model.slowdowns.sort_by(|a, b| b.lasts.total_cmp(&a.lasts));
        model.slowdowns.truncate(MOST_SLOWDOWNS);
        model.slowdowns.sort_by(|a, b| a.at.total_cmp(&b.at));
        model.slowdowns.iter_mut().for_each(|one| one.speed = rounded(one.speed, 3));
        if !model.slowdowns.is_empty() {
            model.caveats.add(format!(
                "The group was stopped or slower than usual in {}, which the scenario has as events. The files do not show why.",
                show::counted(model.slowdowns.len() as f64, "period")
            ));
        }
        Ok(())
    }
}

impl Interval {
    /// The rate out, scaled to the model's number of members.
    /// If the group's size was changing, this is the least that the pace can have been.
    fn pace(&self) -> Option<f64> {
        Some(self.rate_out? / self.size.map_or(1.0, |size| size.most))
    }

    /// The members' speed as a share of the usual `pace`, if too few members cannot explain the rate out.
    fn slow_speed(&self, pace: f64) -> Option<f64> {
        let share = self.rate_out? / pace;
        let (least, mean) = self
            .size
            .map_or((1.0, 1.0), |size| (size.at_the_limit, size.fewest.midpoint(size.most)));
        (share / least < SLOW).then_some(share / mean)
    }

    /// Whether the group worked all through the interval. An autoscaler can empty a small backlog and let it
    /// grow again between two snapshots, so a group that is scaled must have a backlog that outlasts the
    /// interval, or fall far short of its traffic.
    fn is_busy(&self) -> bool {
        let out = self.rate_out.unwrap_or(0.0);
        let is_deep = self.lags.is_some_and(|(first, _)| first >= out * self.seconds);
        let falls_short = self.rate_in.is_some_and(|rate_in| out < SLOW * rate_in);
        self.is_behind() && (self.size.is_none() || is_deep || falls_short)
    }

    /// Only the lag at the end counts: if lag builds up from nothing,
    /// the group is busy for nearly all the interval.
    fn is_behind(&self) -> bool {
        self.lags.is_some_and(|(_, last)| {
            is_behind(last, self.rate_out.unwrap_or(0.0).max(self.rate_in.unwrap_or(0.0)))
        })
    }
}

fn value_at(series: &Option<Series>, time: f64) -> Option<f64> {
    series.as_ref()?.value_at(time)
}
