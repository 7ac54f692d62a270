//! Makes one call of the library for `growth.py`, and prints the seconds that it took, with its files read and written.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Instant;

use ioanet::data::{Table, TableOptions, Wiring};
use ioanet::{
    CheckOptions, Context, Error, ExportOptions, ForecastOptions, InfluenceOptions, LearnOptions, Length, Model,
    Observations, Picture, Report, Result, Sampling, SimulateOptions, Sweep,
};
use serde_json::Value;

/// A command, its arguments, its options by their names in Python, and the file or plot that it writes.
#[derive(serde::Deserialize)]
struct Task(String, Vec<String>, Value, Option<PathBuf>);

impl Task {
    fn option<T: FromStr>(&self, name: &str) -> Option<T> {
        let value = self.2.get(name)?;
        Some(value.as_str().map_or(value.to_string(), Into::into).parse().ok().expect("a valid option"))
    }

    fn table(&self, name: &str) -> Option<Table> {
        self.option::<PathBuf>(name).map(Into::into)
    }

    fn wiring(&self) -> Wiring {
        Wiring { edges: self.table("edges"), nodes: self.table("nodes"), undirected: false }
    }

    fn write(&self, write: impl FnOnce(&PathBuf) -> Result<()>) -> Result<()> {
        self.3.as_ref().map_or(Ok(()), write)
    }

    fn learn(&self, seed: u64, context: &Context) -> Result<()> {
        let options = LearnOptions {
            method: self.option("method").unwrap_or_default(),
            epsilon: self.option("epsilon"),
            share: self.option("share").unwrap_or_default(),
            driver: self.option("driver").unwrap_or_default(),
            find_inputs: self.option("find_inputs"),
            folds: self.option("folds"),
            seed,
            ..Default::default()
        };
        let (table, network) = (PathBuf::from(&self.1[0]).into(), self.option::<PathBuf>("network").map(Model::load));
        let reading = TableOptions::default();
        let learned = ioanet::learn_table(&table, network.transpose()?, &self.wiring(), &reading, &options, context)?;
        self.write(|path| learned.model.save(path))
    }

    fn run(&self, context: &Context) -> Result<()> {
        let (Self(command, arguments, ..), seed) = (self, self.option("seed").unwrap_or_default());
        if command == "learn" {
            return self.learn(seed, context);
        }
        let reading = TableOptions::default();
        let model = Model::load(&arguments[0])?.rewire(&self.wiring(), &reading, context)?;
        let read = |table: Table| Observations::read_for(&model, &table, &reading, context);
        let steps = |default: &str| Sweep::range(&self.option("steps").unwrap_or(default.to_owned()));
        match command.as_str() {
            "score" => ioanet::score(&model, &read(PathBuf::from(&arguments[1]).into())?, context).map(drop),
            "simulate" => {
                let length = Length::Fixed(self.option("steps").unwrap_or(100));
                let options =
                    SimulateOptions { runs: self.option("runs").unwrap_or(1), length, seed, ..Default::default() };
                self.write(|path| ioanet::simulate_to(&model, path, &options, context).map(drop))
            }
            "check" => {
                let start = self.table("from_").map(|table| ioanet::replay(&model, &read(table)?, None, context));
                let strategy: Option<PathBuf> = self.option("strategy");
                let options = CheckOptions {
                    constants: self.option("const").unwrap_or_default(),
                    start: start.transpose()?.unwrap_or_default(),
                    sampling: Sampling { relative_error: self.option("relative_error"), seed, ..Default::default() },
                    strategy: strategy.is_some(),
                    uncertainty: self.option("uncertainty").unwrap_or_default(),
                    against: self.table("against").map(read).transpose()?.map(Arc::new),
                    ..Default::default()
                };
                let checked = ioanet::check(&model, &[arguments[1].parse()?], &options, context)?;
                checked.strategy.iter().zip(strategy).try_for_each(|(strategy, path)| strategy.save(path))?;
                self.write(|path| Picture::of_check(&checked).save(path))
            }
            "forecast" => {
                let options = ForecastOptions { steps: steps("1:7")?, seed, ..Default::default() };
                let forecast = ioanet::forecast(&model, &options, context)?;
                self.write(|path| Picture::of_forecast(&forecast).save(path))
            }
            "influence" => {
                let (output, engine) =
                    (self.option("output").unwrap_or_default(), self.option("engine").unwrap_or_default());
                let options = InfluenceOptions { output, engine, steps: steps("1:5")?, seed, ..Default::default() };
                let influence = ioanet::influence(&model, &options, context)?;
                self.write(|path| Picture::of_influence(&influence).save(path))
            }
            "show" => {
                std::hint::black_box(ioanet::show(&model));
                self.write(|path| ioanet::draw(&Report::new("model", &model), path))
            }
            "export" => {
                let options = ExportOptions { format: self.option("to"), ..Default::default() };
                self.write(|path| ioanet::export(&model, path, &options, context).map(drop))
            }
            _ => Err(Error::input(format!("there is no command `{command}`"))),
        }
    }
}

fn main() -> Result<()> {
    let task: Task = serde_json::from_str(&std::env::args().nth(1).expect("a task")).expect("a task in JSON");
    let began = Instant::now();
    task.run(&Context::default())?;
    println!("{}", began.elapsed().as_secs_f64());
    Ok(())
}
