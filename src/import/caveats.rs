//! What an import could not know, or has left out.

/// Sentences about what may affect the answer but is not simulated. Every later verdict repeats them.
#[derive(Clone, Default)]
pub struct Caveats(pub Vec<String>);

impl Caveats {
    pub fn add(&mut self, caveat: impl Into<String>) {
        let caveat = crate::secrets::hidden(&caveat.into());
        if !self.0.contains(&caveat) {
            self.0.push(caveat);
        }
    }
}
