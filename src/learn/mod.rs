//! Learns templates, their aggregates, a hidden driver and even the wiring from observations.
//!
//! [`learn`] makes a plan from the network and the options, reads each template's training sequences, finds a structure
//! for them by the search or by IOAlergia, estimates its rows, fits a driver over all templates, and assembles the model.

mod aggregate;
mod alergia;
mod assemble;
mod automaton;
mod complete;
mod driver;
mod estimate;
mod evidence;
mod fit;
mod gaps;
mod inputs;
mod options;
mod plan;
mod report;
mod search;
mod sequences;
mod shrink;

pub use options::{AggregateRule, Aggregation, Driver, Epsilon, LearnOptions, Method, Share};
use rayon::prelude::*;
pub use report::{DriverReport, HeldOut, Learned, TemplateReport};

use crate::context::Context;
use crate::data::{self, Fold, Observations, Table, TableOptions, Wiring};
use crate::error::Result;
use crate::model::{Model, Node, Template, TemplateId};
use crate::syntax::normalised;

/// Learns the templates of `network` that have no states; or all of them afresh, if every one has.
///
/// ```
/// use ioanet::{Context, LearnOptions, Length, Model, SimulateOptions};
///
/// let truth: Model = r#"
///     format = 1
///     nodes.lamp = { template = "blinker" }
///     [templates.blinker]
///     initial = "dark"
///     states = { dark = "off", lit = "on", fading = "on" }
///     transitions = [
///       { from = "dark", to = { dark = 0.5, lit = 0.5 } },
///       { from = "lit", to = "fading" },
///       { from = "fading", to = "dark" },
///     ]"#
/// .parse()?;
/// let context = Context::default();
/// let one_run = SimulateOptions { runs: 1, length: Length::Fixed(500), ..Default::default() };
/// let observations = ioanet::simulate(&truth, &one_run, &context)?;
/// let learned = ioanet::learn(&observations, &truth, &LearnOptions::default(), &context)?;
/// assert_eq!(learned.templates["blinker"].summary.states, 3);
/// # Ok::<(), ioanet::Error>(())
/// ```
pub fn learn(
    observations: &Observations,
    network: &Model,
    options: &LearnOptions,
    context: &Context,
) -> Result<Learned> {
    options.check()?;
    let folds: Option<Vec<Fold>> =
        options.folds.map(|count| data::folds(observations, count).map(Vec::from_iter)).transpose()?;
    let quiet = context.quiet();
    let held_out = |fold: &Fold| {
        let learned = fit::fit(network, &fold.training(), options, &quiet)?;
        Ok(fold.score(&learned.model, &quiet)?.log_likelihood_per_step)
    };
    context.install(|| {
        let (learned, scores) = rayon::join(
            || fit::fit(network, observations, options, context),
            || folds.map(|folds| folds.par_iter().map(held_out).collect::<Result<Vec<f64>>>()).transpose(),
        );
        let learned = learned?;
        let held_out = scores?.map(|folds| HeldOut { mean: folds.iter().sum::<f64>() / folds.len() as f64, folds });
        Ok(Learned { held_out, ..learned })
    })
}

/// Reads a table, and learns from it.
///
/// The network is `network`, rewired by `wiring`; with neither, the table's columns all get one template.
pub fn learn_table(
    table: &Table,
    network: Option<Model>,
    wiring: &Wiring,
    reading: &TableOptions,
    options: &LearnOptions,
    context: &Context,
) -> Result<Learned> {
    options.check()?;
    let is_listed = wiring.nodes.is_some() || network.is_some();
    let (mut model, mut observations) = data::training_set(table, network, wiring, reading, context)?;
    let nodes = model.network.len();
    // A list of nodes need not name the shared columns.
    for name in options.shared.iter().map(|name| normalised(name)).filter(|_| is_listed) {
        if model.network.find(&name).is_none() {
            model.network.add(&name, Node { template: TemplateId::new(model.templates.len()), ..Node::default() })?;
            let name = plan::free_name(&name, |name| model.templates.iter().any(|it| it.name == name));
            model.templates.push(Template { name, ..Template::default() });
        }
    }
    if model.network.len() > nodes {
        observations = Observations::read_for(&model, table, reading, &context.quiet())?;
    }
    learn(&observations, &model, options, context)
}
