//! Formulas as the user wrote them: names are not yet resolved against a model, nor constants given values.

use serde::{Deserialize, Serialize};

use super::{Constants, Span};

/// A name and where it stands. Two names are equal when their texts are.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
pub struct Name {
    /// The name, without quotes.
    pub text: String,
    /// Where it stands.
    pub span: Span,
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

/// A whole number: `base` plus, or minus, some constants.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Integer {
    /// The sum of the literal terms.
    pub base: i64,
    /// Each constant, with its sign (1 or -1).
    pub constants: Vec<(i64, Name)>,
}

impl Integer {
    /// The value, or the first constant that has none.
    pub fn value(&self, constants: &Constants) -> Result<i64, &Name> {
        self.constants.iter().try_fold(self.base, |sum, (sign, name)| {
            Ok(sum.saturating_add(constants.get(&name.text).ok_or(name)?.saturating_mul(*sign)))
        })
    }
}

/// A relation between two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub enum Comparison {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

impl Comparison {
    /// Every relation with its symbol, each before any whose symbol starts its own.
    pub const ALL: [(&str, Self); 6] = [
        ("<=", Self::AtMost),
        (">=", Self::AtLeast),
        ("!=", Self::Unequal),
        ("<", Self::Less),
        (">", Self::Greater),
        ("=", Self::Equal),
    ];

    /// Whether the relation holds between two numbers that compare as `order`.
    pub fn accepts(self, order: std::cmp::Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Equal => order.is_eq(),
            Self::Unequal => order.is_ne(),
            Self::AtLeast => order.is_ge(),
            Self::Greater => order.is_gt(),
        }
    }
}

/// The steps that a temporal operator ranges over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Bound {
    /// All of them.
    None,
    /// `<=k`, `<k`, `>=k`, `>k` or `=k`.
    Compared(Comparison, Integer),
    /// `[a,b]`, both ends included.
    Between(Integer, Integer),
}

/// What a counting atom counts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Counted {
    /// `count(rain)`: the nodes with this output. With no such output, a quoted name is a label.
    Output(Name),
    /// `count(a=rain, b=rain & c=dry)`: the conditions that hold.
    Conditions(Vec<Formula>),
}

/// A formula of linear temporal logic with step bounds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Formula {
    /// `true` or `false`.
    Constant(bool),
    /// `node=output`.
    Is(Name, Name),
    /// `"label"`.
    Label(Name),
    /// `count(…) >= n`.
    Count(Counted, Comparison, Integer),
    /// `!a`.
    Not(Box<Formula>),
    /// `a & b & …`.
    And(Vec<Formula>),
    /// `a | b | …`.
    Or(Vec<Formula>),
    /// `a => b`.
    Implies(Box<[Formula; 2]>),
    /// `a <=> b`.
    Iff(Box<[Formula; 2]>),
    /// `X a`, or `X^k a`.
    Next(Integer, Box<Formula>),
    /// `F a`.
    Finally(Bound, Box<Formula>),
    /// `G a`.
    Globally(Bound, Box<Formula>),
    /// `a U b`.
    Until(Bound, Box<[Formula; 2]>),
    /// `a W b`: as `U`, or `a` holds throughout.
    WeakUntil(Bound, Box<[Formula; 2]>),
    /// `a R b`: the same as `!(!a U !b)`.
    Release(Bound, Box<[Formula; 2]>),
}

impl Formula {
    /// The formulas directly inside this one.
    pub fn operands(&self) -> &[Formula] {
        match self {
            Self::Constant(_) | Self::Is(..) | Self::Label(_) | Self::Count(Counted::Output(_), ..) => &[],
            Self::Count(Counted::Conditions(all), ..) | Self::And(all) | Self::Or(all) => all,
            Self::Not(a) | Self::Next(_, a) | Self::Finally(_, a) | Self::Globally(_, a) => std::slice::from_ref(a),
            Self::Implies(pair)
            | Self::Iff(pair)
            | Self::Until(_, pair)
            | Self::WeakUntil(_, pair)
            | Self::Release(_, pair) => &pair[..],
        }
    }

    /// Whether it speaks of one step only: it has no temporal operator.
    pub fn is_condition(&self) -> bool {
        let temporal = matches!(
            self,
            Self::Next(..)
                | Self::Finally(..)
                | Self::Globally(..)
                | Self::Until(..)
                | Self::WeakUntil(..)
                | Self::Release(..)
        );
        !temporal && self.operands().iter().all(Self::is_condition)
    }

    /// Calls `visit` with each use of a constant.
    pub fn each_constant<'a>(&'a self, visit: &mut impl FnMut(&'a Name)) {
        let integers = match self {
            Self::Count(.., n) | Self::Next(n, _) => vec![n],
            Self::Finally(bound, _)
            | Self::Globally(bound, _)
            | Self::Until(bound, _)
            | Self::WeakUntil(bound, _)
            | Self::Release(bound, _) => match bound {
                Bound::None => vec![],
                Bound::Compared(_, k) => vec![k],
                Bound::Between(a, b) => vec![a, b],
            },
            _ => vec![],
        };
        integers.into_iter().flat_map(|n| &n.constants).for_each(|(_, name)| visit(name));
        self.operands().iter().for_each(|operand| operand.each_constant(visit));
    }
}
