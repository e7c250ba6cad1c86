//! A verification as words, a chart and JSON.

use serde_json::{Value as Json, json};

use super::Verification;
use crate::import::State;
use crate::render::chart::{Chart, Series, Stroke, Style};
use crate::render::page::Page;
use crate::render::run::backdrop;
use crate::report::VERSION;
use crate::scenario::Scenario;
use crate::units::{json_number, show};

impl Verification {
    fn moment(&self, seconds: f64) -> String {
        self.forecast.run.settings().moment(seconds)
    }

    fn rough_moment(&self, seconds: f64) -> String {
        self.forecast.run.settings().rough_moment(seconds)
    }

    fn headline(&self) -> String {
        let name = &self.forecast.run.settings().group[self.forecast.group].name;
        format!(
            "{name} is {}: at {} its lag is {}, and the forecast has {}",
            if self.is_on_track() { "on track" } else { "off track" },
            self.moment(self.now),
            show::count(self.seen.lag),
            show::rough_count(self.expected())
        )
    }

    fn explanation(&self) -> String {
        let sentences = [
            self.of_the_remedy(),
            self.of_the_trend(),
            self.of_the_pace(),
            Some(self.of_the_drain()),
        ];
        Vec::from_iter(sentences.into_iter().flatten()).join(" ")
    }

    fn of_the_remedy(&self) -> Option<String> {
        self.without.as_ref()?;
        let members = self.seen.members.map(|count| show::counted(count as f64, "member"));
        Some(match (self.is_applied(), self.scaling().zip(members)) {
            (Some(true), Some((_, members))) => format!("The remedy is applied: the group has {members}."),
            (Some(false), Some(((_, after), members))) => format!("The remedy is not applied, or not in full: the group has {members}, and should have {after}."),
            (Some(true), None) => "The remedy is applied: lag moves as it would with the remedy.".to_owned(),
            (Some(false), None) => "The remedy is not applied, or has no effect: lag is closer to the forecast without the remedy.".to_owned(),
            (None, _) => "The snapshots cannot show whether the remedy is applied, since the forecast without it is the same at this time.".to_owned(),
        })
    }

    fn of_the_trend(&self) -> Option<String> {
        let course = |trend: f64| match trend {
            ..0.0 => format!("falls by {}", show::rate(-trend)),
            _ => format!("grows by {}", show::rate(trend)),
        };
        let (expected, seen) =
            self.expected_trend().zip(self.seen.trend).filter(|_| self.seen.state != State::Ok)?;
        let late = match (self.has_more_lag(), self.has_a_worse_trend(), self.has_less_lag()) {
            (true, false, _) => {
                " The extra lag built up before these snapshots, as when a remedy comes late."
            }
            (_, false, true) => " The group is ahead of the forecast.",
            _ => "",
        };
        Some(format!("Lag {}; in the forecast it {}.{late}", course(seen), course(expected)))
    }

    fn of_the_pace(&self) -> Option<String> {
        let (seen, expected) = self.seen.pace.zip(self.expected_pace())?;
        let [seen, expected] = [seen, expected].map(show::rate);
        let has_grown =
            self.seen.members.is_some_and(|members| members > self.forecast.members_at(0.0));
        Some(match (self.has_slowed(), has_grown) {
            (true, true) => format!(
                "Since the group was scaled, each member does {seen} in place of {expected}. That is a sign of a full database or \
                 another shared limit, so look there before you add more pods."
            ),
            (true, false) => format!("Each member does {seen}, and the forecast has {expected}."),
            (false, _) => format!("Each member keeps its pace, at {seen}."),
        })
    }

    fn of_the_drain(&self) -> String {
        let forecast = match self.forecast.drained_at() {
            Some(at) => format!("In the forecast, lag is gone at {}.", self.rough_moment(at)),
            None => "In the forecast, lag is not gone by the end of the run.".to_owned(),
        };
        match (self.seen.state, self.drains_in()) {
            (State::Ok, _) => "The group has caught up.".to_owned(),
            (State::Draining, Some(seconds)) => {
                format!(
                    "At this pace, lag is gone in {}, at {}. {forecast}",
                    show::rough_time(seconds),
                    self.rough_moment(self.now + seconds)
                )
            }
            (State::Unknown | State::Draining, _) => {
                format!("The time to drain is not measured: {}. {forecast}", self.seen.reason)
            }
            _ => format!(
                "As the group is now, its lag never drains: {}. {forecast}",
                self.seen.reason
            ),
        }
    }
}

pub fn page(verification: &Verification, scenario: &Scenario) -> Page {
    let mut page = Page::about(scenario, "verify");
    page.setup = format!(
        "{}, against {}",
        scenario.variant,
        show::counted(verification.points.len() as f64, "snapshot")
    );
    page.verdict = verification.headline();
    page.lead = Some(verification.explanation());
    page.notes.clone_from(&verification.notes);
    page
}

pub fn chart(verification: &Verification) -> Chart {
    let Verification { forecast, without, seen, points, now, .. } = verification;
    let stroke = if points.len() > 60 { Stroke::Line } else { Stroke::LineAndDots };
    let mut series = vec![
        Series::line("forecast", forecast.lag()),
        Series::line("measured", points.clone()).drawn_as(stroke),
    ];
    let end = forecast.run.settings().duration.seconds();
    if let Some(seconds) = seen.drains_in.filter(|&seconds| seconds > 0.0) {
        let until = seconds.min(3.0 * end);
        series.push(Series::line(
            "at this pace",
            vec![(*now, seen.lag), (now + until, seen.lag * (1.0 - until / seconds))],
        ));
    }
    series.extend(
        without
            .iter()
            .map(|without| Series::line("without the remedy", without.lag()).styled(Style::GREY)),
    );
    let mut chart = Chart {
        name: "verify".to_owned(),
        title: verification.headline(),
        subtitle: "Lag, in messages".to_owned(),
        series,
        ..backdrop(&forecast.run)
    };
    chart.x.end = Some(
        chart
            .series
            .iter()
            .filter_map(|series| series.points.last())
            .fold(end, |end, last| end.max(last.0)),
    );
    chart
}

pub fn json(verification: &Verification) -> Json {
    let number = |value: Option<f64>| value.map(|value| json_number((value * 1e3).round() / 1e3));
    json!({
        "format": 1,
        "version": VERSION,
        "on_track": verification.is_on_track(),
        "verdict": format!("{}. {}", verification.headline(), verification.explanation()),
        "expected": json_number(verification.expected().round()),
        "seen": json_number(verification.seen.lag),
        "drains_in": number(verification.drains_in()),
        "applied": verification.is_applied(),
        "state": verification.seen.state,
        "pace": { "expected": number(verification.expected_pace()), "seen": number(verification.seen.pace) },
        "notes": verification.notes,
    })
}
