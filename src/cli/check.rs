//! `ioanet check`.

use std::path::PathBuf;

use clap::Args;

use super::engine::EngineOptions;
use super::options::{ModelOptions, PlotOptions, PropertyOptions, StartOptions, TrustOptions};
use super::{Invocation, Status};
use crate::{CheckOptions, Error, Picture, Result, Sampling, Strategy};

const EXAMPLES: &str = "\
Examples:
  ioanet check model.toml 'P=? [ F<=20 u1=share ]'
  ioanet check model.toml 'P=? [ F<=L u1=share ]' --const L=0:50 --plot share.svg
  ioanet check rain.toml 'P=? [ X^3 Acopiara=rain || \"Boa Viagem\"=rain ]' 'S=? [ count(rain)>=8 ]'
  ioanet check mdp.toml 'Pmax=? [ G F u1=login ]' --strategy best.json";

/// Answer temporal-logic questions about a model
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    properties: PropertyOptions,
    #[command(flatten)]
    engine: EngineOptions,
    /// For rare events: the greatest distance to a bound as a share of the value, such as 0.1
    #[arg(long, value_name = "R", conflicts_with = "error", help_heading = "Engine")]
    relative_error: Option<f64>,
    /// How long a simulated run is followed for a formula with no step bound
    #[arg(long, value_name = "N", default_value_t = Sampling::default().max_steps, help_heading = "Engine")]
    max_steps: u32,
    /// On an MDP, write the choices that reach the extreme value to this JSON file
    #[arg(long, value_name = "FILE", help_heading = "Strategies")]
    strategy: Option<PathBuf>,
    /// On an MDP, make the choices that this strategy file says, and check the chain that results
    #[arg(long, value_name = "FILE", help_heading = "Strategies")]
    follow: Option<PathBuf>,
    #[command(flatten)]
    trust: TrustOptions,
    #[command(flatten)]
    start: StartOptions,
    #[command(flatten)]
    plot: PlotOptions,
}

impl Check {
    pub(super) fn run(self, invocation: &Invocation) -> Result<Status> {
        let context = &invocation.context;
        let properties = self.properties.properties()?;
        if properties.is_empty() {
            return Err(Error::input("there is no property to check")
                .help("give one, such as 'P=? [ F<=20 a=rain ]', or a file of them with --props"));
        }
        let constants = self.properties.constants()?;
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
            strategy: self.strategy.is_some(),
            follow: self.follow.as_ref().map(Strategy::load).transpose()?,
            uncertainty: self.trust.uncertainty,
            against: self.trust.against(&model, &self.model, context)?,
            start: self.start.resolve(&model, &self.model, context)?,
        };
        let checked = crate::check(&model, &properties, &options, context)?;
        checked.strategy.iter().zip(&self.strategy).try_for_each(|(strategy, path)| strategy.save(path))?;
        invocation.print(&checked, || format!("{checked}{}", crate::draw::sketch(&checked)))?;
        self.plot.save(|| Picture::of_check(&checked))?;
        Ok(match () {
            () if checked.any_short() => Status::Limit,
            () if checked.any_false() => Status::False,
            () => Status::Done,
        })
    }
}
