//! The values that settings take, each with its reader.

mod distribution;
mod grain;
mod keys;
mod outputs;
mod position;
mod price;
mod scalar;
mod traffic;

pub use distribution::Distribution;
pub use grain::{BundleSize, Grain};
pub use keys::Keys;
pub use outputs::{Output, Outputs};
pub use position::{Moment, Position};
pub use price::Price;
pub use scalar::*;
pub use traffic::{Curve, Rate, Users};
