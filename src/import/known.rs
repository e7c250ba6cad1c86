//! A value of an imported scenario, and how far it can be trusted.

#[derive(Clone)]
pub struct Known<T> {
    pub value: T,
    pub basis: Basis,
    /// Where the value comes from. Empty if `basis` needs no explanation.
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Read,
    Inferred,
    /// Assumed from a lower bound on the pace, which is an upper bound on the service time.
    LowerBound,
    Assumed,
}

impl<T> Known<T> {
    pub fn read(value: T, reason: impl Into<String>) -> Known<T> {
        Known { value, basis: Basis::Read, reason: reason.into() }
    }

    pub fn inferred(value: T, reason: impl Into<String>) -> Known<T> {
        Known { value, basis: Basis::Inferred, reason: reason.into() }
    }

    pub fn assumed(value: T, reason: impl Into<String>) -> Known<T> {
        Known { value, basis: Basis::Assumed, reason: reason.into() }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Known<U> {
        Known { value: change(self.value), basis: self.basis, reason: self.reason }
    }

    pub fn is_assumed(&self) -> bool {
        matches!(self.basis, Basis::Assumed | Basis::LowerBound)
    }

    /// The comment that follows the value in the scenario file.
    pub fn comment(&self) -> String {
        let reason = &self.reason;
        match self.basis {
            Basis::Read if reason.is_empty() => "read".to_owned(),
            Basis::Read => format!("read: {reason}"),
            Basis::Inferred => format!("inferred: {reason}"),
            Basis::LowerBound => {
                format!("assumed: half of what is only an upper bound, {reason}")
            }
            Basis::Assumed => format!("assumed: {reason}"),
        }
    }
}
