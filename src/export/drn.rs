//! The product of a network in DRN, the explicit format of Storm.

use std::io::{self, Write};

use super::names::{Labels, STARTED};
use crate::compiled::Explicit;
use crate::context::Context;
use crate::files::WriteError;
use crate::model::{Condition, Model};

fn holds(product: &Explicit, state: usize, condition: &Condition) -> bool {
    condition.holds(&|node, output| product.output(state, node) == output)
}

/// Removes the labels that no state has: the format declares a label only by using it.
pub fn drop_unmet(product: &Explicit, labels: &mut Labels) {
    labels.all.retain(|condition, _| (0..product.choices.len()).any(|state| holds(product, state, condition)));
}

/// Where the start is not certain, an extra state 0 draws it.
pub fn write(
    out: &mut dyn Write,
    model: &Model,
    product: &Explicit,
    labels: &Labels,
    context: &Context,
) -> Result<(), WriteError> {
    let shift = usize::from(product.initial.len() > 1);
    let (states, choices) = (product.choices.len(), product.choices.iter().map(|it| it.len()).sum::<usize>());
    writeln!(out, "// Written by ioanet.")?;
    labels.all.values().flatten().try_for_each(|label| writeln!(out, "// {}: {}", label.name, label.meaning))?;
    writeln!(out, "@type: {}\n@value_type: double", if model.has_choices() { "MDP" } else { "DTMC" })?;
    writeln!(out, "@parameters\n\n@reward_models\nsteps")?;
    writeln!(out, "@nr_states\n{}\n@nr_choices\n{}\n@model", states + shift, choices + shift)?;
    let action = |out: &mut dyn Write, number: usize, targets: &[(u32, f64)]| -> io::Result<()> {
        writeln!(out, "\taction {number}")?;
        targets.iter().try_for_each(|&(to, p)| writeln!(out, "\t\t{} : {p:?}", to as usize + shift))
    };
    if shift > 0 {
        writeln!(out, "state 0 [0] init")?;
        action(out, 0, &product.initial)?;
    }
    for (state, choices) in product.choices.iter().enumerate() {
        context.progress("exporting", state as u64, states as u64)?;
        write!(out, "state {} [1]{} {STARTED}", state + shift, if state + shift == 0 { " init" } else { "" })?;
        let held = labels.all.iter().filter(|(condition, _)| holds(product, state, condition));
        held.flat_map(|(_, labels)| labels).try_for_each(|label| write!(out, " {}", label.name))?;
        writeln!(out)?;
        choices.iter().enumerate().try_for_each(|(number, targets)| action(out, number, targets))?;
    }
    Ok(())
}
