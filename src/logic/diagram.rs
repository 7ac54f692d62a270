//! Formulas in negation normal form, kept canonical as decision diagrams.
//!
//! The variables are atoms and temporal subformulas, and a diagram is monotone in the temporal ones. `a U<=3 b` implies
//! `a U<=5 b`, so the bounds of one operator form a *ladder*, strongest first: a diagram never tests a rung that an
//! earlier test has settled. This keeps `G (a => F<=k b)` at k states, not 2^k.
//!
//! Operations recurse along a path, whose length [`limits::PENDING_OBLIGATIONS`] caps. Past a limit they give junk and
//! set a flag, which [`Diagrams::checked`] turns into an error.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::FOREVER;
use crate::error::{Error, Result};
use crate::limits;

/// From this many diagrams on, their growth tells how many there will be.
const TELLING: usize = 200_000;

/// What the rest of a run must satisfy. Equal ids are equal formulas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Residual(u32);

impl Residual {
    /// The formula has failed.
    pub const FALSE: Self = Self(0);
    /// The formula has held.
    pub const TRUE: Self = Self(1);

    /// The verdict, once there is one.
    #[inline]
    pub fn verdict(self) -> Option<bool> {
        (self.0 < 2).then_some(self.0 == 1)
    }

    /// A small number, for tables. Residuals are numbered densely from 0.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl From<bool> for Residual {
    fn from(verdict: bool) -> Self {
        Self(verdict.into())
    }
}

/// A variable, less its number of steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operator {
    Atom(u32),
    Next(Residual),
    Until(Residual, Residual),
    Release(Residual, Residual),
}

/// An operator with its steps, packed so that the numeric order is the order of tests: atoms and `Next` by step, so
/// that conditions on one step stand together, and then each ladder, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Variable(u64);

impl Variable {
    const LADDER: u64 = 1 << 63;
    /// Stands in the two constants, after every real variable.
    const LAST: Self = Self(u64::MAX);

    fn shares_ladder(self, other: Self) -> bool {
        self.0 & Self::LADDER != 0 && self.0 >> 32 == other.0 >> 32
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Test {
    pub variable: Variable,
    pub yes: Residual,
    pub no: Residual,
}

pub(super) struct Diagrams {
    operators: IndexSet<Operator, FxBuildHasher>,
    tests: IndexSet<Test, FxBuildHasher>,
    /// The longest path of each diagram, through the operands of its variables too.
    depths: Vec<u16>,
    /// For each depth, the diagrams that there were when it was first reached.
    growth: Vec<usize>,
    joined: FxHashMap<(bool, Residual, Residual), Residual>,
    negated: FxHashMap<Residual, Residual>,
    exhausted: bool,
}

impl Diagrams {
    pub fn new() -> Self {
        let constants = [Residual::FALSE, Residual::TRUE].map(|it| Test { variable: Variable::LAST, yes: it, no: it });
        Self {
            operators: IndexSet::default(),
            tests: constants.into_iter().collect(),
            depths: vec![0; 2],
            growth: vec![0],
            joined: FxHashMap::default(),
            negated: FxHashMap::default(),
            exhausted: false,
        }
    }

    /// `result`, unless some operation so far ran past a limit.
    pub fn checked<T>(&self, result: T) -> Result<T> {
        if !self.exhausted {
            return Ok(result);
        }
        Err(Error::limit("the automaton of the formula is past the limit on its size")
            .help("use smaller step bounds inside other operators, or fewer operators"))
    }

    pub fn len(&self) -> usize {
        self.tests.len()
    }

    #[inline]
    pub fn test(&self, formula: Residual) -> Test {
        self.tests[formula.index()]
    }

    /// The operator of a variable, and its steps.
    pub fn meaning(&self, Variable(bits): Variable) -> (Operator, u32) {
        let (high, low) = ((bits & !Variable::LADDER) >> 32, bits as u32);
        if bits & Variable::LADDER == 0 {
            return (self.operators[low as usize], high as u32);
        }
        let operator = self.operators[high as usize];
        (operator, if matches!(operator, Operator::Release(..)) { FOREVER - low } else { low })
    }

    /// The formula that is just `operator` with `steps`, simplified.
    pub fn apply(&mut self, operator: Operator, steps: u32) -> Residual {
        let ladder = |index: usize, rung: u32| Variable::LADDER | (index as u64) << 32 | u64::from(rung);
        let bits = match operator {
            Operator::Next(last) | Operator::Until(_, last) | Operator::Release(_, last)
                if steps == 0 || last.verdict().is_some() =>
            {
                return last;
            }
            Operator::Until(first, last) if first == Residual::FALSE || first == last => return last,
            Operator::Release(first, last) if first == Residual::TRUE || first == last => return last,
            Operator::Atom(_) | Operator::Next(_) => {
                u64::from(steps) << 32 | self.operators.insert_full(operator).0 as u64
            }
            Operator::Until(..) => ladder(self.operators.insert_full(operator).0, steps),
            Operator::Release(..) => ladder(self.operators.insert_full(operator).0, FOREVER - steps),
        };
        self.make(Variable(bits), Residual::TRUE, Residual::FALSE)
    }

    fn make(&mut self, variable: Variable, yes: Residual, no: Residual) -> Residual {
        let weaker = self.test(no);
        if self.exhausted || yes == no || (variable.shares_ladder(weaker.variable) && weaker.yes == yes) {
            return no;
        }
        let (index, new) = self.tests.insert_full(Test { variable, yes, no });
        if new {
            let (a, b) = match self.meaning(variable).0 {
                Operator::Atom(_) => (yes, no),
                Operator::Next(a) => (a, a),
                Operator::Until(a, b) | Operator::Release(a, b) => (a, b),
            };
            let depth = 1 + [yes, no, a, b].into_iter().fold(0, |most, it| most.max(self.depths[it.index()]));
            self.depths.push(depth);
            self.exhausted = usize::from(depth) > limits::PENDING_OBLIGATIONS || index > limits::AUTOMATON_NODES;
            if usize::from(depth) == self.growth.len() {
                self.growth.push(index);
                self.exhausted |= index > TELLING && self.will_pass_a_limit(Residual(index as u32));
            }
        }
        Residual(index as u32)
    }

    /// Whether obligations pile up so that a limit is in sight. They go on doing so until the first bound of the
    /// `deepest` diagram runs out, which is trusted for no longer than they have done so.
    fn will_pass_a_limit(&self, deepest: Residual) -> bool {
        let (depth, mut formula) = (self.growth.len() - 1, deepest);
        let mut ahead = depth;
        while formula.verdict().is_none() {
            let test = self.test(formula);
            ahead = ahead.min(self.meaning(test.variable).1 as usize);
            formula = std::cmp::max_by_key(test.yes, test.no, |branch| self.depths[branch.index()]);
        }
        let rates = self.growth[depth.saturating_sub(4)..].array_windows().map(|&[old, new]| new as f64 / old as f64);
        let expected = self.len() as f64 * rates.fold(2.0, f64::min).powi(ahead.min(6) as i32);
        depth + ahead > limits::PENDING_OBLIGATIONS || expected > limits::AUTOMATON_NODES as f64
    }

    pub fn and(&mut self, a: Residual, b: Residual) -> Residual {
        self.join(true, a, b)
    }

    pub fn or(&mut self, a: Residual, b: Residual) -> Residual {
        self.join(false, a, b)
    }

    /// The conjunction if `both`, else the disjunction.
    pub fn join(&mut self, both: bool, a: Residual, b: Residual) -> Residual {
        let (a, b) = (a.min(b), a.max(b));
        if let Some(verdict) = a.verdict() {
            return if verdict == both { b } else { a };
        }
        if a == b || self.exhausted {
            return a;
        }
        if let Some(&known) = self.joined.get(&(both, a, b)) {
            return known;
        }
        let top = self.test(a).variable.min(self.test(b).variable);
        let [(a_yes, a_no), (b_yes, b_no)] = [a, b].map(|formula| match self.test(formula) {
            test if test.variable == top => (test.yes, test.no),
            test if top.shares_ladder(test.variable) => (test.yes, formula),
            _ => (formula, formula),
        });
        let (yes, no) = (self.join(both, a_yes, b_yes), self.join(both, a_no, b_no));
        let joined = self.make(top, yes, no);
        self.joined.insert((both, a, b), joined);
        self.exhausted |= self.joined.len() > limits::AUTOMATON_NODES;
        joined
    }

    /// `yes` where the atom that `variable` tests holds, else `no`.
    pub fn branch(&mut self, variable: Variable, yes: Residual, no: Residual) -> Residual {
        let holds = self.make(variable, Residual::TRUE, Residual::FALSE);
        let fails = self.make(variable, Residual::FALSE, Residual::TRUE);
        let (yes, no) = (self.and(holds, yes), self.and(fails, no));
        self.or(yes, no)
    }

    /// The formula of `test` with its temporal variable replaced by `meaning`, and its branches by `yes` and `no`.
    pub fn rebuild(&mut self, meaning: Residual, yes: Residual, no: Residual) -> Residual {
        let yes = self.and(meaning, yes);
        self.or(yes, no)
    }

    pub fn not(&mut self, formula: Residual) -> Residual {
        if let Some(known) = formula.verdict().map(|it| (!it).into()).or_else(|| self.negated.get(&formula).copied()) {
            return known;
        }
        let test = self.test(formula);
        let (yes, no) = (self.not(test.yes), self.not(test.no));
        let (operator, steps) = self.meaning(test.variable);
        let dual = match operator {
            Operator::Atom(_) => None,
            Operator::Next(a) => Some(Operator::Next(self.not(a))),
            Operator::Until(a, b) => Some(Operator::Release(self.not(a), self.not(b))),
            Operator::Release(a, b) => Some(Operator::Until(self.not(a), self.not(b))),
        };
        let negated = match dual {
            None => self.branch(test.variable, yes, no),
            Some(dual) => {
                let dual = self.apply(dual, steps);
                let either = self.or(dual, yes);
                self.and(either, no)
            }
        };
        self.negated.insert(formula, negated);
        negated
    }

    /// `formula` with each temporal variable replaced, innermost first. `replace` is given the variable, and its
    /// operator over the replaced operands with its steps.
    pub fn substitute(
        &mut self,
        formula: Residual,
        done: &mut FxHashMap<Residual, Residual>,
        replace: &impl Fn(&mut Self, Variable, Operator, u32) -> Residual,
    ) -> Residual {
        if let Some(known) = formula.verdict().map(Residual::from).or_else(|| done.get(&formula).copied()) {
            return known;
        }
        let test = self.test(formula);
        let (operator, steps) = self.meaning(test.variable);
        let mut inner = |part| self.substitute(part, done, replace);
        let (yes, no) = (inner(test.yes), inner(test.no));
        let operator = match operator {
            Operator::Atom(_) => None,
            Operator::Next(a) => Some(Operator::Next(inner(a))),
            Operator::Until(a, b) => Some(Operator::Until(inner(a), inner(b))),
            Operator::Release(a, b) => Some(Operator::Release(inner(a), inner(b))),
        };
        let replaced = match operator {
            None => self.branch(test.variable, yes, no),
            Some(operator) => {
                let meaning = replace(self, test.variable, operator, steps);
                self.rebuild(meaning, yes, no)
            }
        };
        done.insert(formula, replaced);
        replaced
    }
}
