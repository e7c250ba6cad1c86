//! Every test that drives lagsim from outside, through its library or its command.

mod bad_input;
mod cases;
mod changes;
mod command;
mod consumers;
mod diagnosis;
mod docs;
mod episodes;
mod failures;
mod fuzz;
mod grains;
mod help;
mod imports;
#[cfg(target_os = "linux")]
mod limits;
mod membership;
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
