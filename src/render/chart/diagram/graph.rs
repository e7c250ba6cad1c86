//! The stages of a pipeline, and the arrows between them.

pub const LINE: f64 = 16.0;
pub const PADDING: f64 = 7.0;
pub const BAR: f64 = 5.0;

#[derive(Clone, Default)]
pub struct Diagram {
    pub stages: Vec<Stage>,
    /// Each arrow's source stage, target stage and label. The arrows form no loop.
    pub arrows: Vec<(usize, usize, String)>,
}

#[derive(Clone, Default)]
pub struct Stage {
    pub kind: &'static str,
    pub name: String,
    pub lines: Vec<String>,
    /// The share of the stage's utilisation bar to fill.
    pub busy: Option<f64>,
    /// A word that takes the place of `kind`, and marks the box.
    pub alarm: Option<&'static str>,
}

impl Stage {
    pub fn height(&self) -> f64 {
        let bar = if self.busy.is_some() { BAR + 3.0 } else { 0.0 };
        2.0 * PADDING + (2 + self.lines.len()) as f64 * LINE + bar
    }
}
