//! The product of a network in DRN, the explicit format of Storm.

use std::io::{self, Write};

use itertools::Itertools;

use super::names::{Labels, STARTED};
use crate::compiled::Explicit;
use crate::context::Context;
use crate::files::WriteError;
use crate::model::{Condition, Model};

/// For a state of `product`, the positions of the conditions in `labels` that hold there, in order.
///
/// A node's output is looked up and not tested, as a template may have as many outputs as states.
fn holding(model: &Model, product: &Explicit, labels: &Labels) -> impl Fn(usize) -> Vec<usize> {
    let compound = labels.all.keys().enumerate().filter(|(_, it)| !matches!(it, Condition::Is(..))).collect_vec();
    move |state| {
        let shown = model.network.ids().map(|node| Condition::Is(node, product.output(state, node)));
        let held = compound.iter().filter(|(_, it)| it.holds(&|node, output| product.output(state, node) == output));
        shown.filter_map(|it| labels.all.get_index_of(&it)).chain(held.map(|it| it.0)).sorted_unstable().collect()
    }
}

/// Removes the labels that no state has: the format declares a label only by using it.
pub fn drop_unmet(model: &Model, product: &Explicit, labels: &mut Labels) {
    let mut met = vec![false; labels.all.len()];
    (0..product.choices.len()).flat_map(holding(model, product, labels)).for_each(|label| met[label] = true);
    let mut met = met.into_iter();
    labels.all.retain(|_, _| met.next() == Some(true));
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
    let holding = holding(model, product, labels);
    for (state, choices) in product.choices.iter().enumerate() {
        context.progress("exporting", state as u64, states as u64)?;
        write!(out, "state {} [1]{} {STARTED}", state + shift, if state + shift == 0 { " init" } else { "" })?;
        holding(state)
            .into_iter()
            .flat_map(|at| &labels.all[at])
            .try_for_each(|label| write!(out, " {}", label.name))?;
        writeln!(out)?;
        choices.iter().enumerate().try_for_each(|(number, targets)| action(out, number, targets))?;
    }
    Ok(())
}
