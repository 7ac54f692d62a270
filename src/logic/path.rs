//! Formulas on runs, with names resolved and bounds known.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::FOREVER;
use crate::error::{Error, Result};
use crate::limits;
use crate::model::{Condition, Resolver};
use crate::syntax::{Bound, Comparison, Constants, Formula, Integer, Source};

/// The steps `first..=last`, counted from the current one. `last` may be [`FOREVER`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct Window {
    pub first: u32,
    pub last: u32,
}

/// A formula on runs. Every part without a temporal operator is one [`Path::Now`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Path {
    /// The condition holds at the current step.
    Now(Condition),
    /// The opposite.
    Not(Box<Path>),
    /// All of them hold.
    All(Vec<Path>),
    /// Both hold, or neither.
    Iff(Box<[Path; 2]>),
    /// It holds so many steps on.
    Next(u32, Box<Path>),
    /// The second holds at some step of the window, and the first at every step before that.
    Until(Window, Box<[Path; 2]>),
    /// As `Until`, or the first holds throughout the window.
    WeakUntil(Window, Box<[Path; 2]>),
}

impl Path {
    /// Resolves `formula`, which stands in `source`.
    pub fn resolve(formula: &Formula, source: &Source, constants: &Constants, resolver: &mut Resolver) -> Result<Self> {
        let path = Builder { source, constants, resolver }.path(formula)?;
        let (mut all, mut unbounded) = (0, 0);
        path.each_part(0, &mut |part, _| {
            all += usize::from(matches!(part, Self::Next(..) | Self::Until(..) | Self::WeakUntil(..)));
            if let Self::Until(window, _) | Self::WeakUntil(window, _) = part {
                unbounded += usize::from(window.last == FOREVER);
            }
        });
        let counts = [(all, limits::OPERATORS, ""), (unbounded, limits::UNBOUNDED_OPERATORS, " without a step bound")];
        if let Some((count, limit, kind)) = counts.into_iter().find(|(count, limit, _)| count > limit) {
            let message = format!("the formula has {count} temporal operators{kind}, and the limit is {limit}");
            return Err(Error::limit(message).help("ask about its parts one by one"));
        }
        if path.horizon() != FOREVER {
            within_step_limit(path.horizon().into())?;
        }
        Ok(path)
    }

    /// All of `parts` hold.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut now, mut later) = (Vec::new(), Vec::new());
        for part in parts {
            match part {
                Self::Now(condition) => now.push(condition),
                other => later.push(other),
            }
        }
        match Condition::all(now) {
            Condition::Constant(true) if !later.is_empty() => {}
            Condition::Constant(false) => return Self::Now(Condition::Constant(false)),
            now => later.push(Self::Now(now)),
        }
        if later.len() == 1 { later.remove(0) } else { Self::All(later) }
    }

    /// It holds `steps` steps on.
    pub fn after(self, steps: u32) -> Self {
        match self {
            Self::Now(Condition::Constant(_)) => self,
            _ if steps == 0 => self,
            Self::Next(more, inner) => Self::Next(steps.saturating_add(more).min(FOREVER - 1), inner),
            _ => Self::Next(steps, Box::new(self)),
        }
    }

    /// It holds at some step of `window`.
    pub fn eventually(self, window: Window) -> Self {
        if window.first == window.last {
            return self.after(window.first);
        }
        Self::Until(window, Box::new([Self::Now(Condition::Constant(true)), self]))
    }

    /// The formulas directly inside this one.
    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Now(_) => &[],
            Self::All(parts) => parts,
            Self::Not(inner) | Self::Next(_, inner) => std::slice::from_ref(inner),
            Self::Iff(pair) | Self::Until(_, pair) | Self::WeakUntil(_, pair) => &pair[..],
        }
    }

    /// Calls `visit` with each part, and the last step at which it is read if this formula is read at `step`.
    pub fn each_part<'a>(&'a self, step: u32, visit: &mut impl FnMut(&'a Self, u32)) {
        visit(self, step);
        let inner = match *self {
            Self::Until(window, _) | Self::WeakUntil(window, _) if window.last == FOREVER => FOREVER,
            _ if step == FOREVER => FOREVER,
            Self::Until(Window { last, .. }, _) | Self::WeakUntil(Window { last, .. }, _) | Self::Next(last, _) => {
                step.saturating_add(last).min(FOREVER - 1)
            }
            _ => step,
        };
        self.operands().iter().for_each(|operand| operand.each_part(inner, visit));
    }

    /// Calls `visit` with each condition, and the last step at which it is read.
    pub fn each_condition<'a>(&'a self, mut visit: impl FnMut(&'a Condition, u32)) {
        self.each_part(0, &mut |part, step| {
            if let Self::Now(condition) = part {
                visit(condition, step);
            }
        });
    }

    /// The last step that its bounds reach, other than those inside an operator that has none.
    pub fn lead(&self) -> u32 {
        let mut last = 0;
        self.each_part(0, &mut |part, step| match part {
            _ if step == FOREVER => {}
            Self::Until(window, _) | Self::WeakUntil(window, _) => last = last.max(step.saturating_add(window.first)),
            _ => last = last.max(step),
        });
        last
    }

    /// The last step that can matter, or [`FOREVER`].
    pub fn horizon(&self) -> u32 {
        let mut last = 0;
        self.each_condition(|_, step| last = last.max(step));
        last
    }
}

impl std::ops::Not for Path {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Now(condition) => Self::Now(!condition),
            Self::Not(inner) => *inner,
            Self::Next(steps, inner) => Self::Next(steps, Box::new(!*inner)),
            other => Self::Not(Box::new(other)),
        }
    }
}

fn within_step_limit(steps: i64) -> Result<u32> {
    u32::try_from(steps).ok().filter(|&steps| steps <= limits::STEPS).ok_or_else(|| {
        Error::limit(format!("the formula looks {steps} steps ahead, and the limit is {}", limits::STEPS))
            .help("drop the bound to ask about all time")
    })
}

struct Builder<'a, 'm> {
    source: &'a Source,
    constants: &'a Constants,
    resolver: &'a mut Resolver<'m>,
}

impl Builder<'_, '_> {
    fn steps(&self, integer: &Integer) -> Result<u32> {
        let steps = Resolver::integer(integer, self.source, self.constants)?;
        if steps < 0 {
            return Err(Error::input(format!("the step bound {integer} is {steps}")).help("steps count from 0 up"));
        }
        within_step_limit(steps)
    }

    /// The steps of `bound`, unless there are none.
    fn window(&self, bound: &Bound) -> Result<Option<Window>> {
        let (first, last) = match bound {
            Bound::None => (0, Some(FOREVER)),
            Bound::Between(first, last) => (self.steps(first)?, Some(self.steps(last)?)),
            Bound::Compared(relation, steps) => {
                let k = self.steps(steps)?;
                match relation {
                    Comparison::Less => (0, k.checked_sub(1)),
                    Comparison::AtMost => (0, Some(k)),
                    Comparison::Equal | Comparison::Unequal => (k, Some(k)),
                    Comparison::AtLeast => (k, Some(FOREVER)),
                    Comparison::Greater => (k + 1, Some(FOREVER)),
                }
            }
        };
        Ok(last.filter(|&last| first <= last).map(|last| Window { first, last }))
    }

    fn path(&mut self, formula: &Formula) -> Result<Path> {
        if formula.is_condition() {
            return Ok(Path::Now(self.resolver.condition(formula, self.source, self.constants)?));
        }
        let operands: Vec<Path> = formula.operands().iter().map(|operand| self.path(operand)).try_collect()?;
        let mut operands = operands.into_iter();
        let mut next = || operands.next().expect("the parser gives each operator its operands");
        let never = Path::Now(Condition::Constant(false));
        Ok(match formula {
            Formula::And(_) => Path::all(operands),
            Formula::Or(_) => !Path::all(operands.map(|operand| !operand)),
            Formula::Implies(_) => !Path::all([next(), !next()]),
            Formula::Iff(_) => Path::Iff(Box::new([next(), next()])),
            Formula::Next(steps, _) => next().after(self.steps(steps)?),
            Formula::Finally(bound, _) => self.window(bound)?.map_or(never, |it| next().eventually(it)),
            Formula::Globally(bound, _) => !self.window(bound)?.map_or(never, |it| (!next()).eventually(it)),
            Formula::Until(bound, _) => {
                self.window(bound)?.map_or(never, |it| Path::Until(it, [next(), next()].into()))
            }
            Formula::Release(bound, _) => {
                !self.window(bound)?.map_or(never, |it| Path::Until(it, [!next(), !next()].into()))
            }
            Formula::WeakUntil(bound, _) => {
                self.window(bound)?.map_or(!never, |it| Path::WeakUntil(it, [next(), next()].into()))
            }
            Formula::Not(_) | Formula::Constant(_) | Formula::Is(..) | Formula::Label(_) | Formula::Count(..) => {
                !next()
            }
        })
    }
}
