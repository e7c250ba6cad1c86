//! How much of a run's time series is kept.

/// How much of a run's time series to keep. Summaries are exact either way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Full,
    /// A few hundred rows of the gauges, for sweeps.
    Outline,
}
