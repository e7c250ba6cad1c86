//! Every test that drives lagsim from outside, through its library or its command.

mod bad_input;
mod cases;
mod command;
mod consumers;
mod diagnosis;
mod failures;
mod help;
mod membership;
mod producers;
mod properties;
mod scaling;
mod scenarios;
mod shipped;
mod sweeps;
