//! The expression language of `when`, `checks`, `expect` and `--rank-by`.

mod formula;
mod parse;

pub use formula::{Expr, Operator, Values};
pub use parse::parse_number;

use super::form::Form;
use super::measure::{Probe, Reading};
use super::path::Path;
use super::reader::Reader;
use super::shape::{Kind, Shape};
use super::tree::Node;
use crate::units::Unit;

/// A true-or-false expression, with its text as written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Condition {
    pub text: String,
    pub expr: Expr,
}

impl Condition {
    pub const ON_RESULTS: ConditionForm = ConditionForm { is_live: false };
    pub const ON_GAUGES: ConditionForm = ConditionForm { is_live: true };

    /// The condition that the result at `path` is at least `bound`. `written` is the bound as text.
    pub fn at_least(probe: Probe, path: Path, bound: f64, written: &str) -> Condition {
        let text = format!("{path} >= {written}");
        let result = Expr::Read(Reading { path, probe, unit: probe.measure.unit() });
        let expr = Expr::Binary(Operator::AtLeast, result.into(), Expr::Number(bound).into());
        Condition { text, expr }
    }

    pub fn holds(&self, values: &dyn Values) -> bool {
        self.expr.eval(values) == 1.0
    }

    /// The measured value that decides the condition, and that value's unit.
    pub fn value(&self, values: &dyn Values) -> (f64, Unit) {
        let subject = self.expr.subject(values);
        (subject.eval(values), parse::unit_of(subject))
    }
}

pub struct ConditionForm {
    is_live: bool,
}

impl Form for ConditionForm {
    type Value = Condition;

    fn shape(&self) -> Shape {
        Shape::Value(Kind::Text)
    }

    fn read(&self, node: &Node, reader: &mut Reader<'_>) -> Option<Condition> {
        let text = node.plain();
        let expr = parse::parse_condition(&text, self.is_live, reader);
        Some(Condition { expr: reader.check(node, expr)?, text })
    }
}
