//! Draws an index by weight, with Walker's alias method (1977). Unlike the version in `rand_distr`, a draw
//! takes one random number and no branch, which is far quicker.

use std::hint::select_unpredictable;

use crate::engine::random;

#[derive(Clone)]
pub struct AliasTable(Vec<Column>);

/// A column gives its own index with a chance of `own` in 2^32, and otherwise gives its `alias`.
#[derive(Clone, Copy)]
struct Column {
    own: u32,
    alias: u32,
}

impl AliasTable {
    pub fn new(weights: &[f64]) -> AliasTable {
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        let mut heights: Vec<_> = weights.iter().map(|weight| weight / mean).collect();
        let mut columns: Vec<_> =
            (0..weights.len() as u32).map(|alias| Column { own: 0, alias }).collect();
        let (mut short, mut tall): (Vec<_>, Vec<_>) =
            (0..weights.len()).partition(|&index| heights[index] < 1.0);
        // Each short column is filled up from a tall one.
        while let Some(&giver) = tall.last()
            && let Some(index) = short.pop()
        {
            let own = (heights[index] * (1u64 << 32) as f64) as u32;
            columns[index] = Column { own, alias: giver as u32 };
            heights[giver] -= 1.0 - heights[index];
            if heights[giver] < 1.0 {
                short.extend(tall.pop());
            }
        }
        AliasTable(columns)
    }

    /// Draws an index from 64 random bits. The high bits choose the column, and the low bits choose within
    /// it.
    #[inline(always)]
    pub fn draw(&self, bits: u64) -> usize {
        let index = random::below(bits, self.0.len());
        let column = self.0[index];
        select_unpredictable((bits as u32) < column.own, index, column.alias as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_index_is_drawn_by_its_weight() {
        let weights = [0.0, 5.0, 0.5, 0.0, 3.0, 1.5];
        let table = AliasTable::new(&weights);
        let mut counts = [0.0; 6];
        (0..1_000_000).for_each(|seed| counts[table.draw(random::scramble(seed))] += 1.0);
        for (count, weight) in counts.into_iter().zip(weights) {
            let expected: f64 = weight * 100_000.0;
            assert!((count - expected).abs() <= 4.0 * expected.sqrt(), "{counts:?}");
        }
    }
}
