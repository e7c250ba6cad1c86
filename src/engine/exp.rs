//! A fast `exp`, from a table. It is good to nine digits, which is all that a time in nanoseconds needs. The
//! library's `exp` would take a fifth of an ordinary run's time.

use std::f64::consts::LN_2;

const STEP_BITS: u32 = 8;
const STEPS: usize = 1 << STEP_BITS;
const STEP: f64 = LN_2 / STEPS as f64;
/// Beyond this power, a time is less than a nanosecond or longer than any run.
const FURTHEST: f64 = 100.0;

/// `POWERS[n]` is e to the power `n * STEP`. The table covers one doubling, from 1 up to 2.
static POWERS: [f64; STEPS] = {
    let mut powers = [1.0; STEPS];
    let mut index = 1;
    while index < STEPS {
        powers[index] =
            powers[index - 1] * (near_zero(STEP) + STEP * STEP * STEP / 6.0 * (1.0 + STEP / 4.0));
        index += 1;
    }
    powers
};

/// The first three terms of the Taylor series of `exp`.
#[inline(always)]
const fn near_zero(power: f64) -> f64 {
    1.0 + power + 0.5 * power * power
}

#[inline(always)]
pub fn exp(power: f64) -> f64 {
    // Adding `SHIFT` rounds a float to a whole number, and leaves that number in the low bits.
    const SHIFT: f64 = (3u64 << 51) as f64;
    let power = power.clamp(-FURTHEST, FURTHEST);
    let shifted = power * (1.0 / STEP) + SHIFT;
    let steps = shifted.to_bits().wrapping_sub(SHIFT.to_bits());
    let rest = power - (shifted - SHIFT) * STEP;
    // Each doubling adds one to a float's exponent.
    let doublings = (steps >> STEP_BITS) << 52;
    let by_steps = POWERS[steps as usize % STEPS].to_bits().wrapping_add(doublings);
    f64::from_bits(by_steps) * near_zero(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_library_to_nine_digits() {
        for power in (-100_000..=100_000).map(|n| f64::from(n) / 1_000.0) {
            assert!((exp(power) / power.exp() - 1.0).abs() < 1e-9, "{power}");
        }
    }
}
