//! Tries to show that a condition, which no run has met, has probability 0.
//!
//! Three tests, the cheapest first: the start alone; the outputs that each node can have at each step, taken one node
//! at a time; and the exact engine, on a small budget. If all fail, the condition may still be impossible.

use super::Brief;
use super::formulas::Builder;
use super::trace::{Trace, Truth, Verdicts};
use crate::Context;
use crate::check::exact::{self, Budget, MayShow};
use crate::error::{ErrorKind, Result};
use crate::logic::Path;
use crate::model::Condition;

/// Whether `path` surely has probability 0.
pub fn is_impossible(brief: &Brief, path: &Path, budget: &Budget, context: &Context) -> Result<bool> {
    let (model, start) = (&*brief.model, &*brief.start);
    let mut builder = Builder::default();
    let root = builder.add(path, false);
    let (formulas, atoms) = builder.finish();
    let fails = |trace: &mut Trace<Verdicts>| {
        trace.evaluate();
        trace.value(root, 0).fails != 0
    };
    let at_start = |node, output| {
        let (states, locals) = (&model.template_of(node).states, start.of(model, node));
        [true, false].map(|shows| locals.iter().any(|(local, _)| (states[local.state].output == output) == shows))
    };
    let mut trace = Trace::new(&formulas);
    trace.record(|atom| verdict(&atoms[atom], &at_start));
    if fails(&mut trace) {
        return Ok(true);
    }

    trace.clear();
    let (cone, mut latest) = (formulas.cone(model, &atoms), Vec::new());
    let at_rest = exact::possible_outputs((model, start), (&cone, path.horizon()), budget, context, |may_show| {
        latest = atoms.iter().map(|atom| verdict(atom, may_show)).collect();
        trace.record(|atom| latest[atom]);
    });
    if within_limits(at_rest)? {
        trace.repeat(|atom| latest[atom]);
    }
    Ok(fails(&mut trace) || within_limits(exact::is_possible(model, start, path, budget, context).map(|it| !it))?)
}

/// A test that runs into a limit shows nothing.
fn within_limits(shown: Result<bool>) -> Result<bool> {
    shown.or_else(|error| if error.kind() == ErrorKind::Limit { Ok(false) } else { Err(error) })
}

/// The value of `condition`, if it is the same whichever of their outputs the nodes show.
fn verdict(condition: &Condition, may_show: MayShow) -> Verdicts {
    let [may_hold, may_fail] = match *condition {
        Condition::Constant(value) => [value, !value],
        Condition::Is(node, output) => may_show(node, output),
        Condition::Not(ref inner) => return verdict(inner, may_show).not(),
        Condition::Count { ref terms, least, most } => {
            let count = |[sure, possible]: [u32; 2], it: Verdicts| {
                [sure + u32::from(it.holds != 0), possible + u32::from(it.fails == 0)]
            };
            let [sure, possible] = terms.iter().map(|term| verdict(term, may_show)).fold([0; 2], count);
            [sure <= most && possible >= least, sure < least || possible > most]
        }
    };
    if may_hold && may_fail { Verdicts::unknown() } else { Verdicts::constant(may_hold) }
}
