//! Residuals and conditions in the words of the property language, for people to read.

use itertools::Itertools;

use super::diagram::Operator;
use super::{FOREVER, Monitor, Residual};
use crate::model::{Condition, Model};
use crate::syntax::quoted;

/// The tests that are spelled before the rest becomes "…". A diagram can be exponentially shorter than its text.
const TESTS: usize = 40;

impl Monitor {
    /// `residual` as a formula, cut short if it is long.
    pub fn spell(&self, residual: Residual, model: &Model) -> String {
        self.spell_within(residual, model, &mut { TESTS }).0
    }

    /// The text, and whether it needs no brackets as an operand.
    fn spell_within(&self, residual: Residual, model: &Model, room: &mut usize) -> (String, bool) {
        if let Some(verdict) = residual.verdict() {
            return (verdict.to_string(), true);
        }
        let Some(left) = room.checked_sub(1) else { return ("…".into(), true) };
        *room = left;
        let bracketed = |(text, tight): (String, bool)| if tight { text } else { format!("({text})") };
        let mut operand = |part| bracketed(self.spell_within(part, model, room));
        let test = self.diagrams.test(residual);
        let (operator, steps) = self.diagrams.meaning(test.variable);
        let bound = if steps == FOREVER { String::new() } else { format!("<={steps}") };
        let head = match operator {
            Operator::Atom(atom) => (condition(&self.atoms()[atom as usize], model), true),
            Operator::Next(a) => (format!("X^{steps} {}", operand(a)), false),
            Operator::Until(Residual::TRUE, b) => (format!("F{bound} {}", operand(b)), false),
            Operator::Release(Residual::FALSE, b) => (format!("G{bound} {}", operand(b)), false),
            Operator::Until(a, b) => (format!("{} U{bound} {}", operand(a), operand(b)), false),
            Operator::Release(a, b) => (format!("{} R{bound} {}", operand(a), operand(b)), false),
        };
        let text = match (test.yes, test.no, bracketed(head.clone())) {
            (Residual::TRUE, Residual::FALSE, _) => return head,
            (Residual::FALSE, Residual::TRUE, head) => return (format!("!{head}"), true),
            (yes, Residual::FALSE, head) => format!("{head} & {}", operand(yes)),
            (Residual::TRUE, no, head) => format!("{head} | {}", operand(no)),
            (Residual::FALSE, no, head) => format!("!{head} & {}", operand(no)),
            (yes, no, head) if matches!(operator, Operator::Atom(_)) => {
                format!("{head} & {} | !{head} & {}", operand(yes), operand(no))
            }
            (yes, no, head) => format!("{head} & {} | {}", operand(yes), operand(no)),
        };
        (text, false)
    }
}

fn condition(condition: &Condition, model: &Model) -> String {
    match *condition {
        Condition::Constant(value) => value.to_string(),
        Condition::Is(node, output) => {
            format!("{}={}", quoted(model.network.name(node)), quoted(&model.symbols[output]))
        }
        Condition::Not(ref inner) => format!("!{}", self::condition(inner, model)),
        Condition::Count { ref terms, least, most } => {
            let shown = terms.iter().take(6).map(|term| self::condition(term, model));
            let mut shown = shown.chain((terms.len() > 6).then(|| "…".into()));
            match (least, most as usize == terms.len()) {
                _ if least as usize == terms.len() => format!("({})", shown.join(" & ")),
                (1, true) => format!("({})", shown.join(" | ")),
                (_, true) => format!("count({})>={least}", shown.join(", ")),
                (0, false) => format!("count({})<={most}", shown.join(", ")),
                _ => format!("count({})={least}", shown.join(", ")),
            }
        }
    }
}
