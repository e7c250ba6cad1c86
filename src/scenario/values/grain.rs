//! How many messages the engine may move as one bundle.

use std::fmt;

use super::scalar::Whole;
use crate::scenario::form::Form;
use crate::scenario::reader::Reader;
use crate::scenario::shape::Shape;
use crate::scenario::tree::Node;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Grain {
    #[default]
    One,
    /// Bundles only deep in a backlog, where bundling does not show in the results.
    Auto,
    /// Bundles of about this many messages, which hide short latencies. The size is more than 1.
    Bundles(u64),
    /// Messages move as a flow wherever a group's settings allow it, and elsewhere in bundles of 1,000.
    Flow,
}

impl Grain {
    /// The size of a bundle in a group that keeps up.
    pub fn bundle(self) -> u64 {
        match self {
            Grain::One | Grain::Auto => 1,
            Grain::Bundles(size) => size,
            Grain::Flow => 1_000,
        }
    }

    pub fn blurs(self) -> bool {
        matches!(self, Grain::Bundles(_) | Grain::Flow)
    }
}

impl fmt::Display for Grain {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Grain::Auto => out.write_str("auto"),
            Grain::Flow => out.write_str("flow"),
            Grain::One | Grain::Bundles(_) => self.bundle().fmt(out),
        }
    }
}

/// A grain that is written as a number.
pub struct BundleSize;

const SIZES: Whole = Whole(1, 1_000_000);

impl Form for BundleSize {
    type Value = Grain;

    fn shape(&self) -> Shape {
        SIZES.shape()
    }

    fn read(&self, node: &Node, reader: &mut Reader<'_>) -> Option<Grain> {
        Some(match SIZES.read(node, reader)? {
            1 => Grain::One,
            size => Grain::Bundles(size),
        })
    }
}
