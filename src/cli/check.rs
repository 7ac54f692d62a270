//! `ioanet check`.

use std::path::PathBuf;

use clap::Args;

use super::engine::EngineOptions;
use super::options::{ModelOptions, StartOptions};
use super::{Invocation, Status};
use crate::{CheckOptions, Error, Property, Result, Sampling};

const EXAMPLES: &str = "\
Examples:
  ioanet check model.toml 'P=? [ F<=20 u1=share ]'
  ioanet check model.toml 'P=? [ F<=L u1=share ]' --const L=0:50
  ioanet check rain.toml 'P=? [ X^3 Acopiara=rain || \"Boa Viagem\"=rain ]' 'S=? [ count(rain)>=8 ]'
  ioanet check mdp.toml 'Pmax=? [ G F u1=login ]' --strategy best.json";

/// Answer temporal-logic questions about a model
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    #[command(flatten)]
    model: ModelOptions,
    /// Properties, such as 'P=? [ F<=20 a=rain ]'
    #[arg(value_name = "PROPERTY", help_heading = "Arguments")]
    properties: Vec<String>,
    /// A file of properties
    #[arg(long, value_name = "FILE", help_heading = "Question")]
    props: Vec<PathBuf>,
    /// Values of a constant: L=20, L=0:50, or L=0:5:50 (start, step, end)
    #[arg(long = "const", value_name = "NAME=VALUES", help_heading = "Question")]
    constants: Vec<String>,
    #[command(flatten)]
    engine: EngineOptions,
    /// For rare events: the greatest distance to a bound as a share of the value, such as 0.1
    #[arg(long, value_name = "R", conflicts_with = "error", help_heading = "Engine")]
    relative_error: Option<f64>,
    /// How long a simulated run is followed for a formula with no step bound
    #[arg(long, value_name = "N", default_value_t = Sampling::default().max_steps, help_heading = "Engine")]
    max_steps: u32,
    #[command(flatten)]
    start: StartOptions,
}

impl Check {
    pub(super) fn run(self, invocation: &Invocation) -> Result<Status> {
        let context = &invocation.context;
        let mut properties = self.properties.iter().map(|text| text.parse()).collect::<Result<Vec<Property>>>()?;
        for path in &self.props {
            properties.extend(Property::load(path)?);
        }
        if properties.is_empty() {
            return Err(Error::input("there is no property to check")
                .help("give one, such as 'P=? [ F<=20 a=rain ]', or a file of them with --props"));
        }
        let constants = self.constants.join(",").parse().map_err(|error: Error| error.at("--const"))?;
        let model = self.model.load(context)?;
        let options = CheckOptions {
            constants,
            engine: self.engine.engine()?,
            sampling: Sampling {
                precision: self.engine.precision(),
                relative_error: self.relative_error,
                max_steps: self.max_steps,
                seed: invocation.seed,
            },
            start: self.start.resolve(&model, &self.model, context)?,
        };
        let checked = crate::check(&model, &properties, &options, context)?;
        invocation.print(&checked, || &checked)?;
        Ok(match () {
            () if checked.any_short() => Status::Limit,
            () if checked.any_false() => Status::False,
            () => Status::Done,
        })
    }
}
