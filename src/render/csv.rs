//! A CSV writer that keeps a spreadsheet from running users' text as a formula.

use std::fmt::Write;

pub struct Csv {
    writer: csv::Writer<Vec<u8>>,
    number: String,
}

const IN_MEMORY: &str = "rows of equal length are written to memory";

impl Csv {
    pub fn new<S: AsRef<str>>(header: impl IntoIterator<Item = S>) -> Csv {
        let mut csv = Csv { writer: csv::Writer::from_writer(Vec::new()), number: String::new() };
        header.into_iter().for_each(|name| csv.text(name.as_ref()));
        csv.end_row();
        csv
    }

    /// A leading apostrophe keeps a spreadsheet from taking the text for a formula.
    pub fn text(&mut self, text: &str) {
        let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" };
        self.writer.write_field(format!("{guard}{text}")).expect(IN_MEMORY);
    }

    /// Writes a number, or an empty cell if the number is not finite.
    pub fn number(&mut self, value: f64) {
        self.number.clear();
        if let Some(whole) = crate::units::as_whole(value) {
            let _ = write!(self.number, "{whole}");
        } else if value.is_finite() {
            let _ = write!(self.number, "{value}");
        }
        self.writer.write_field(&self.number).expect(IN_MEMORY);
    }

    pub fn end_row(&mut self) {
        self.writer.write_record(None::<&[u8]>).expect(IN_MEMORY);
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.writer.into_inner().expect(IN_MEMORY)
    }
}
