//! Formulas on runs that never reach a verdict, by the master theorem of Esparza, Křetínský and Sickert.
//!
//! Such a run satisfies its formula exactly when, for some *advice* on which `U` subformulas hold infinitely often and
//! which `R` subformulas hold from some step on, it eventually keeps one safety formula for ever, and meets each of
//! some guarantees again and again. [`Advice`] gives those formulas, and [`Watch`] is the deterministic Büchi automaton
//! that follows them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::diagram::{Diagrams, Operator, Variable};
use super::{FOREVER, Letter, Monitor, Residual};
use crate::error::Result;

/// A guess, made one subformula at a time, of how a run behaves in the limit.
#[derive(Clone)]
pub struct Advice {
    /// The subformulas to guess about, inner ones first.
    questions: Vec<Variable>,
    /// The answers so far. An open question counts as answered yes, at no cost, which can only help the formula.
    answers: Vec<bool>,
    /// What the answers oblige every step to keep.
    safety: Residual,
    /// What they oblige a run to meet again and again.
    guarantees: Vec<Residual>,
}

/// The progress of a run against an [`Advice`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Watch {
    safety: Residual,
    /// The guarantee that is awaited, and what remains of it.
    turn: u32,
    awaited: Residual,
    /// Whether the last step completed a round of all guarantees.
    pub accepting: bool,
}

/// Calls `visit` with each unbounded variable, inner ones first, and how often `R` and `U` alternate down to it,
/// counted from the outermost `R`.
fn each_unbounded(
    diagrams: &Diagrams,
    formula: Residual,
    alternations: u8,
    seen: &mut FxHashSet<(Residual, u8)>,
    visit: &mut impl FnMut(Variable, u8),
) {
    if formula.verdict().is_some() || !seen.insert((formula, alternations)) {
        return;
    }
    let test = diagrams.test(formula);
    let (operator, steps) = diagrams.meaning(test.variable);
    let (operands, inside) = match operator {
        Operator::Atom(_) => ([Residual::TRUE; 2], alternations),
        Operator::Next(a) => ([a; 2], alternations),
        Operator::Release(a, b) if steps == FOREVER => ([a, b], alternations | 1),
        Operator::Until(a, b) if steps == FOREVER => ([a, b], alternations + alternations % 2),
        Operator::Until(a, b) | Operator::Release(a, b) => ([a, b], alternations),
    };
    for (part, depth) in
        [(operands[0], inside), (operands[1], inside), (test.yes, alternations), (test.no, alternations)]
    {
        each_unbounded(diagrams, part, depth, seen, visit);
    }
    if steps == FOREVER {
        visit(test.variable, inside);
    }
}

impl Monitor {
    /// Whether every run that satisfies `residual` gets its verdict after finitely many steps, by its form alone.
    pub fn is_guarantee(&self, residual: Residual) -> bool {
        let mut guarantee = true;
        each_unbounded(&self.diagrams, residual, 0, &mut FxHashSet::default(), &mut |_, depth| guarantee &= depth == 0);
        guarantee
    }
}

impl Advice {
    /// The advice for `residuals` with every question open.
    ///
    /// A `U` that no `R` renews is over after finitely many steps, and an `R` needs an answer only for the sake of a
    /// renewed `U` around it, so neither raises a question.
    pub fn new(monitor: &Monitor, residuals: impl IntoIterator<Item = Residual>) -> Self {
        let (mut seen, mut asked) = (FxHashSet::default(), FxHashSet::default());
        for residual in residuals {
            each_unbounded(&monitor.diagrams, residual, 0, &mut seen, &mut |variable, alternations| {
                if alternations >= 2 {
                    asked.insert(variable);
                }
            });
        }
        // An operator is made after its operands, so the order of variables puts inner ones first.
        let mut questions: Vec<Variable> = asked.into_iter().collect();
        questions.sort_unstable();
        Self { questions, answers: Vec::new(), safety: Residual::TRUE, guarantees: Vec::new() }
    }

    /// Whether every question has its answer.
    pub fn is_complete(&self) -> bool {
        self.answers.len() == self.questions.len()
    }

    /// Whether it obliges a run to no more than `other` does.
    pub fn asks_as_much_as(&self, other: &Self) -> bool {
        self.safety == other.safety && self.guarantees == other.guarantees
    }

    fn says(&self, variable: Variable) -> bool {
        self.questions.binary_search(&variable).is_ok_and(|at| self.answers.get(at) != Some(&false))
    }

    /// The advice with the next question answered; `None` where no run can bear that out.
    pub fn answer(&self, yes: bool, monitor: &mut Monitor) -> Result<Option<Self>> {
        let diagrams = &mut monitor.diagrams;
        let (operator, steps) = diagrams.meaning(self.questions[self.answers.len()]);
        let subformula = diagrams.apply(operator, steps);
        let mut advice = self.clone();
        advice.answers.push(yes);
        if yes && matches!(operator, Operator::Until(..)) {
            let guarantee = self.strengthen(diagrams, subformula);
            let sometime = diagrams.apply(Operator::Until(Residual::TRUE, guarantee), FOREVER);
            if sometime != Residual::TRUE && !advice.guarantees.contains(&sometime) {
                advice.guarantees.push(sometime);
            }
        } else if yes {
            let kept = self.weaken(diagrams, subformula);
            let always = diagrams.apply(Operator::Release(Residual::FALSE, kept), FOREVER);
            advice.safety = diagrams.and(advice.safety, always);
        }
        let possible = advice.safety != Residual::FALSE && !advice.guarantees.contains(&Residual::FALSE);
        diagrams.checked(possible.then_some(advice))
    }

    /// The safety formula that `formula` is, if the `U` subformulas behave as advised.
    fn weaken(&self, diagrams: &mut Diagrams, formula: Residual) -> Residual {
        diagrams.substitute(formula, &mut FxHashMap::default(), &|diagrams, variable, operator, steps| match operator {
            Operator::Until(..) if steps == FOREVER && !self.says(variable) => Residual::FALSE,
            Operator::Until(hold, goal) if steps == FOREVER => {
                let either = diagrams.or(hold, goal);
                diagrams.apply(Operator::Release(goal, either), FOREVER)
            }
            _ => diagrams.apply(operator, steps),
        })
    }

    /// The guarantee that `formula` is, if the `R` subformulas behave as advised.
    fn strengthen(&self, diagrams: &mut Diagrams, formula: Residual) -> Residual {
        diagrams.substitute(formula, &mut FxHashMap::default(), &|diagrams, variable, operator, steps| match operator {
            Operator::Release(..) if steps == FOREVER && self.says(variable) => Residual::TRUE,
            Operator::Release(end, kept) if steps == FOREVER => {
                let both = diagrams.and(end, kept);
                diagrams.apply(Operator::Until(kept, both), FOREVER)
            }
            _ => diagrams.apply(operator, steps),
        })
    }

    /// Starts to watch a run whose rest must satisfy `residual`; `None` if the advice rules that out.
    pub fn watch(&self, residual: Residual, monitor: &mut Monitor) -> Result<Option<Watch>> {
        let weakened = self.weaken(&mut monitor.diagrams, residual);
        let safety = monitor.and(weakened, self.safety)?;
        let awaited = self.guarantees.first().copied().unwrap_or(Residual::TRUE);
        Ok((safety != Residual::FALSE).then_some(Watch { safety, turn: 0, awaited, accepting: false }))
    }

    /// The watch after one more step; `None` once the run has broken the safety formula.
    pub fn step(&self, watch: Watch, letter: Letter, monitor: &mut Monitor) -> Result<Option<Watch>> {
        let mut next = Watch {
            safety: monitor.step(watch.safety, letter)?,
            turn: watch.turn,
            awaited: monitor.step(watch.awaited, letter)?,
            accepting: false,
        };
        if next.awaited == Residual::TRUE {
            next.turn = (next.turn + 1) % self.guarantees.len().max(1) as u32;
            next.awaited = self.guarantees.get(next.turn as usize).copied().unwrap_or(Residual::TRUE);
            next.accepting = next.turn == 0;
        }
        Ok((next.safety != Residual::FALSE).then_some(next))
    }
}
