//! Tables of measurements, as monitoring tools and spreadsheets export them.

mod clock;
mod hints;
mod number;
mod placing;
mod points;
mod problem;
mod sheet;

pub use self::hints::Hints;
pub use self::points::Series;
pub use self::problem::on_line;
pub use clock::{Stamp, on_the_wall, seconds, stamp};
pub use placing::Start;
pub use sheet::{Row, Sheet};

use crate::error::Problem;

/// The most bytes of any data file.
pub const MOST_BYTES: u64 = 256 << 20;

impl Series {
    /// Reads the column of a table that `hints` choose, or the table's only column of values.
    pub fn read(text: &str, hints: &Hints) -> Result<Series, Problem> {
        let sheet = Sheet::timed(text)?;
        sheet.series(sheet.chosen_column(hints)?, hints)
    }
}
