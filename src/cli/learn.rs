//! `ioanet learn`.

use std::path::PathBuf;

use clap::Args;

use super::options::{ReadingOptions, WiringOptions};
use super::{Invocation, Status};
use crate::learn::{Aggregation, Driver, Epsilon, Method, Share};
use crate::{LearnOptions, Model, Result, data};

/// Learn a network from observations
#[derive(Args)]
#[command(after_help = "\
Examples:
  ioanet learn rain.csv --edges edges.csv --bins 'dry <= 0 < rain' -o rain.toml
  ioanet learn runs.csv --network outline.toml --method alergia --folds 4 -o users.toml
  ioanet learn cases.csv --edges roads.csv --aggregate 'count ill: none < 1 <= some' -o flu.toml
  ioanet learn sensors.csv --find-inputs 2 --share structure -o sensors.toml
  ioanet learn traces.txt --traces -o device.toml")]
pub struct Learn {
    /// The table of observations
    #[arg(value_name = "OBS")]
    observations: PathBuf,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// A model file with the nodes, their wiring, and templates without states
    #[arg(long, value_name = "FILE")]
    network: Option<PathBuf>,
    /// Search for the best-scoring structure, or merge states by IOAlergia
    #[arg(long, value_name = "search|alergia", default_value = "search")]
    method: Method,
    /// How IOAlergia gets its threshold [default: bic]
    #[arg(long, value_name = "bic|cv|E", allow_negative_numbers = true)]
    epsilon: Option<Epsilon>,
    /// What the nodes of a template share: everything, only the states, or nothing
    #[arg(long, value_name = "all|structure|none", default_value = "all")]
    share: Share,
    /// How many sources become one input, such as 'count ill: none < 1 <= some'; `;` separates several
    #[arg(long, value_name = "auto|none|RULE", default_value = "auto")]
    aggregate: Aggregation,
    /// A hidden driver with K regimes, which lets nodes move together
    #[arg(long, value_name = "auto|none|K", default_value = "auto")]
    driver: Driver,
    /// An observed node that every other node reads
    #[arg(long, value_name = "COLUMN")]
    shared: Vec<String>,
    /// Choose up to K sources for each node
    #[arg(long, value_name = "K", conflicts_with = "edges")]
    find_inputs: Option<usize>,
    /// Also report the likelihood of K held-out folds
    #[arg(long, value_name = "K")]
    folds: Option<usize>,
    /// OBS is a trace file of AALpy or jAlergia
    #[arg(long, conflicts_with_all = ["network", "shared", "find_inputs", "WiringOptions", "ReadingOptions"])]
    traces: bool,
    #[command(flatten)]
    wiring: WiringOptions,
    #[command(flatten)]
    reading: ReadingOptions,
}

impl Learn {
    pub fn run(self, invocation: &Invocation) -> Result<Status> {
        let Self { method, epsilon, share, aggregate, driver, shared, find_inputs, folds, .. } = self;
        let (context, seed) = (&invocation.context, invocation.seed);
        let options = LearnOptions { method, epsilon, share, aggregate, driver, shared, find_inputs, folds, seed };
        let learned = if self.traces {
            let (network, observations) = data::read_traces(&self.observations, context)?;
            crate::learn(&observations, &network, &options, context)?
        } else {
            let (table, network) = (
                self.observations.as_path().into(),
                self.network.map(|path| Model::load_with(path, context)).transpose()?,
            );
            crate::learn_table(&table, network, &self.wiring.wiring(), &self.reading.options(), &options, context)?
        };
        learned.model.save(&self.output)?;
        invocation
            .print(&learned, || format!("{}\n\nwrote {}", learned.to_string().trim_end(), self.output.display()))?;
        Ok(Status::Done)
    }
}
