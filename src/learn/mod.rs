//! Learns templates, their aggregates, a hidden driver and even the wiring from observations.
//!
//! [`learn`] makes a plan from the network and the options, reads each template's training sequences, finds a structure
//! for them by the search or by IOAlergia, estimates its rows, fits a driver over all templates, and assembles the model.

mod aggregate;
mod alergia;
mod assemble;
mod automaton;
mod complete;
mod corpus;
mod draft;
mod driver;
mod estimate;
mod evidence;
mod fit;
mod gaps;
mod options;
mod plan;
mod reading;
mod report;
mod rows;
mod search;
mod sequences;
mod shrink;
mod student;
mod support;
mod tally;
mod wiring;

pub use options::{AggregateRule, Aggregation, Driver, Epsilon, LearnOptions, Method, Share};
use rayon::prelude::*;
pub use report::{DriverReport, HeldOut, Learned, TemplateReport};

use crate::context::Context;
use crate::data::{self, Observations, Table, TableOptions, Wiring};
use crate::error::Result;
use crate::executor::{Purpose, Spread, cut};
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
    let folds = options.folds.map(|count| data::folds(observations, count).map(|folds| folds.len())).transpose()?;
    let held_out = |count: usize| {
        let spread = Spread::new(Purpose::Folds, &(observations, network, options), context);
        spread.run(&cut(0..count as u64, count), |parts| {
            parts.par_iter().map(|part| score_fold(observations, network, options, part.start, context)).collect()
        })
    };
    context.install(|| {
        let (learned, scores) =
            rayon::join(|| fit::fit(network, observations, options, context), || folds.map(held_out).transpose());
        let learned = learned?;
        let held_out = scores?.map(|folds| HeldOut { mean: folds.iter().sum::<f64>() / folds.len() as f64, folds });
        Ok(Learned { held_out, ..learned })
    })
}

/// The held-out likelihood of the fold at `position`, under a model learned without it.
pub(crate) fn score_fold(
    observations: &Observations,
    network: &Model,
    options: &LearnOptions,
    position: u64,
    context: &Context,
) -> Result<f64> {
    let fold = data::folds(observations, options.folds.unwrap_or(0))?.nth(position as usize);
    let (fold, quiet) = (fold.expect("parts are positions of folds"), context.quiet());
    let learned = fit::fit(network, &fold.training(), options, &quiet)?;
    Ok(fold.score(&learned.model, &quiet)?.log_likelihood_per_step)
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
