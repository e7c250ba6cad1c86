//! The ways in which the settings of one table can be refused.

use crate::scenario::path::Path;
use crate::scenario::reader::Reader;

pub struct TableCheck<'a, 'b> {
    pub table: Path,
    pub reader: &'a mut Reader<'b>,
}

impl TableCheck<'_, '_> {
    pub fn path(&self, key: &str) -> Path {
        key.split('.').fold(self.table.clone(), |path, part| path.join(part))
    }

    pub fn has(&self, key: &str) -> bool {
        self.reader.is_given(&self.path(key))
    }

    /// If `is_broken`, reports a mistake at `keys[0]`. The other `keys` are the rest of the rule's inputs:
    /// nothing is reported if any of the keys already has a mistake.
    pub fn refuse(&mut self, is_broken: bool, keys: &[&str], what: &str, fix: &str) {
        if is_broken {
            let paths: Vec<_> = keys.iter().map(|key| self.path(key)).collect();
            self.reader.conflict(&paths[0], &paths[1..].iter().collect::<Vec<_>>(), what, fix);
        }
    }

    pub fn needs(&mut self, key: &str, other: &str) {
        let what = format!("`{key}` does nothing without `{other}`");
        let fix = format!("add `{other}`, or remove `{key}`");
        self.refuse(self.has(key) && !self.has(other), &[key, other], &what, &fix);
    }

    pub fn excludes(&mut self, key: &str, other: &str, why: &str) {
        let what = format!("`{key}` does not go with `{other}`: {why}");
        self.refuse(self.has(key) && self.has(other), &[key, other], &what, "keep one of them");
    }
}
