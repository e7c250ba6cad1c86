//! The kinds of quantity.

/// What a quantity measures. Values are in messages, seconds and bytes; a share is 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Count,
    Time,
    Rate,
    Size,
    SizeRate,
    Share,
    /// CPU cores, which Kubernetes also writes in thousandths: `500m`.
    Cores,
}

impl Unit {
    pub fn noun(self) -> &'static str {
        match self {
            Unit::Count => "a number",
            Unit::Time => "a time",
            Unit::Rate => "a rate",
            Unit::Size => "a size",
            Unit::SizeRate => "a size per second",
            Unit::Share => "a percentage",
            Unit::Cores => "a number of cores",
        }
    }

    /// The unit that messages suggest for a bare number.
    pub fn suffix(self) -> &'static str {
        match self {
            Unit::Count | Unit::Cores => "",
            Unit::Time => "s",
            Unit::Rate => "/s",
            Unit::Size => "B",
            Unit::SizeRate => "B/s",
            Unit::Share => "%",
        }
    }

    pub fn examples(self) -> &'static str {
        match self {
            Unit::Count => r#"500, "80k" or "1.2M""#,
            Unit::Time => r#""250ms", "30s", "5m" or "1h30m""#,
            Unit::Rate => r#""1600/s" or "80k/min""#,
            Unit::Size => r#""100B", "1kB" or "512MiB""#,
            Unit::SizeRate => r#""6MiB/s""#,
            Unit::Share => r#""80%""#,
            Unit::Cores => r#"2, 0.5 or "500m""#,
        }
    }
}
