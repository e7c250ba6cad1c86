//! Every test that drives lagsim from outside, through its library or its command.

mod advice;
mod advice_holds;
mod bad_input;
mod cases;
mod changes;
mod clients;
mod command;
mod command_cases;
mod consumers;
mod diagnosis;
mod docs;
mod episodes;
mod failures;
mod fetches;
mod fits;
mod forecasts;
mod fuzz;
mod grains;
mod help;
mod import_layouts;
mod imports;
#[cfg(target_os = "linux")]
mod limits;
mod membership;
mod ordering;
mod pods;
mod producers;
mod properties;
mod random;
mod recordings;
mod relations;
mod released;
mod scaling;
mod scenarios;
mod shipped;
mod sweeps;
