//! What learning gives back: the model, and an account of it.

use std::fmt;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::Method;
use crate::model::summary::{counted, listing};
use crate::model::{Model, TemplateSummary};

/// A learned model, and what stands behind it.
#[derive(Clone, Debug, Serialize)]
pub struct Learned {
    /// The model.
    #[serde(skip)]
    pub model: Model,
    /// How its states were found.
    pub method: Method,
    /// The templates that were learned, by name.
    pub templates: IndexMap<String, TemplateReport>,
    /// The hidden driver, if it got one.
    pub driver: Option<DriverReport>,
    /// The edges of the network, if they were learned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edges_found: Option<usize>,
    /// The scores of the folds, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_out: Option<HeldOut>,
}

/// The account of one template.
#[derive(Clone, Debug, Serialize)]
pub struct TemplateReport {
    /// Its states and rows, with the data behind them.
    #[serde(flatten)]
    pub summary: TemplateSummary,
    /// What it adds to the log-likelihood of each training step over a first-order chain, the driver aside.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gain: Option<f64>,
    /// The threshold that IOAlergia used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epsilon: Option<f64>,
    /// The aggregates that were chosen for it, as `--aggregate` takes them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aggregate: Option<String>,
}

impl From<TemplateSummary> for TemplateReport {
    fn from(summary: TemplateSummary) -> Self {
        Self { summary, gain: None, epsilon: None, aggregate: None }
    }
}

/// The account of the hidden driver.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DriverReport {
    /// The name of its node.
    pub node: String,
    /// Its states.
    pub regimes: usize,
    /// What it adds to the log-likelihood of each training step.
    pub gain: f64,
}

/// Log-likelihoods per observed cell, each of a model that was learned without that fold.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HeldOut {
    /// One for each fold.
    pub folds: Vec<f64>,
    /// Their unweighted mean.
    pub mean: f64,
}

impl fmt::Display for TemplateReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.summary.headline())?;
        self.summary.facts().iter().try_for_each(|(heading, line)| writeln!(f, "  {heading}: {line}"))?;
        if let Some(gain) = self.gain {
            writeln!(f, "  gain over a first-order chain: {gain:.4} per training step")?;
        }
        if let Some(rules) = &self.aggregate {
            writeln!(f, "  chosen by score; to repeat it: --aggregate '{}'", rules.replace('\'', r"'\''"))?;
        }
        self.epsilon.map_or(Ok(()), |epsilon| writeln!(f, "  threshold: --epsilon {epsilon:?}"))
    }
}

impl fmt::Display for Learned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LISTED: usize = 6;
        const STATES: usize = 12;
        for (name, template) in self.templates.iter().take(LISTED) {
            write!(f, "template {name}: {template}")?;
            let states = template.summary.rows.chunk_by(|a, b| a.from == b.from);
            let states = states.map(|rows| (&rows[0].from, rows.iter().filter_map(|row| row.seen).sum::<f64>()));
            let states = states.map(|(name, seen)| format!("{name} {seen:.0}")).collect::<Vec<_>>();
            writeln!(f, "  steps from each state: {}\n", listing(states.iter(), STATES))?;
        }
        if self.templates.len() > LISTED {
            writeln!(f, "… and {}; --json has all\n", counted(self.templates.len() - LISTED, "more template"))?;
        }
        if let Some(edges) = self.edges_found {
            writeln!(f, "wiring: found {}", counted(edges, "edge"))?;
        }
        if let Some(DriverReport { node, regimes, gain }) = &self.driver {
            writeln!(f, "hidden driver {node:?}: {regimes} regimes, which gain a further {gain:.4} per training step")?;
        }
        if let Some(HeldOut { folds, mean }) = &self.held_out {
            writeln!(f, "held-out log-likelihood per step: {mean:.4} (folds: {:.4})", folds.iter().format(", "))?;
        }
        Ok(())
    }
}
