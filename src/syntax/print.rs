//! Prints formulas so that parsing gives them back. Every compound operand gets brackets.

use std::borrow::Cow;
use std::fmt::{self, Display};

use itertools::Itertools;

use super::scanner::name_length;
use super::{Bound, Comparison, Counted, Formula, Integer};

/// `text` in double quotes, escaped.
pub(super) fn string(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// A node's or output's name as a property must spell it: in quotes where it needs them.
pub fn quoted(name: &str) -> Cow<'_, str> {
    let operator = matches!(name, "X" | "F" | "G" | "U" | "W" | "R");
    if !name.is_empty() && name_length(name) == name.len() && !operator { name.into() } else { string(name).into() }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Self::ALL.iter().filter(|(_, relation)| relation == self).try_for_each(|(symbol, _)| f.write_str(symbol))
    }
}

impl Display for Integer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        for (sign, name) in &self.constants {
            text += if *sign < 0 { "-" } else { "+" };
            text += &name.text;
        }
        if self.base != 0 || text.is_empty() {
            text += &format!("{:+}", self.base);
        }
        match text.strip_prefix('+') {
            Some(sum) => f.write_str(sum),
            None => write!(f, "0{text}"),
        }
    }
}

impl Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Compared(relation, k) => write!(f, "{relation}{k}"),
            Self::Between(a, b) => write!(f, "[{a},{b}]"),
        }
    }
}

fn operand(formula: &Formula) -> impl Display {
    fmt::from_fn(move |f| match formula {
        Formula::Constant(_) | Formula::Is(..) | Formula::Label(_) | Formula::Count(..) => formula.fmt(f),
        Formula::Not(inner) if matches!(**inner, Formula::Is(..)) => formula.fmt(f),
        _ => write!(f, "({formula})"),
    })
}

impl Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut join = |symbol: String| self.operands().iter().map(operand).format(&symbol).fmt(f);
        match self {
            Self::And(_) => join(" & ".into()),
            Self::Or(_) => join(" | ".into()),
            Self::Implies(_) => join(" => ".into()),
            Self::Iff(_) => join(" <=> ".into()),
            Self::Until(bound, _) => join(format!(" U{bound} ")),
            Self::WeakUntil(bound, _) => join(format!(" W{bound} ")),
            Self::Release(bound, _) => join(format!(" R{bound} ")),
            Self::Constant(value) => write!(f, "{value}"),
            Self::Is(node, output) => write!(f, "{}={}", quoted(&node.text), quoted(&output.text)),
            Self::Label(name) => f.write_str(&string(&name.text)),
            Self::Count(Counted::Output(output), relation, n) => {
                write!(f, "count({}){relation}{n}", quoted(&output.text))
            }
            Self::Count(Counted::Conditions(all), relation, n) => match &all[..] {
                // Alone, these would read as the name of an output.
                [only @ (Self::Constant(_) | Self::Label(_))] => write!(f, "count(({only})){relation}{n}"),
                _ => write!(f, "count({}){relation}{n}", all.iter().format(", ")),
            },
            Self::Not(inner) => match &**inner {
                Self::Is(node, output) => write!(f, "{}!={}", quoted(&node.text), quoted(&output.text)),
                _ => write!(f, "!{}", operand(inner)),
            },
            Self::Next(Integer { base: 1, constants }, inner) if constants.is_empty() => {
                write!(f, "X {}", operand(inner))
            }
            Self::Next(steps, inner) => write!(f, "X^{steps} {}", operand(inner)),
            Self::Finally(bound, inner) => write!(f, "F{bound} {}", operand(inner)),
            Self::Globally(bound, inner) => write!(f, "G{bound} {}", operand(inner)),
        }
    }
}
