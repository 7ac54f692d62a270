//! The calls. Each reads its options while it holds the interpreter's lock, and then runs without it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use ioanet::check::Strategy;
use ioanet::{
    CheckOptions, Checked, Context, DemoOptions, ExportOptions, ForecastOptions, InfluenceOptions, LearnOptions,
    Length, Picture, Report, Result, Sampling, SimulateOptions, data,
};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::inputs::{AnyTable, Data, Numbers, option, precision, questions, reading, seed, spelled, wiring};
use crate::job::run;
use crate::objects::{Model, Outcome};

type Any<'a, 'py> = &'a Bound<'py, PyAny>;

#[pyfunction]
pub fn learn(job: Any, table: AnyTable, network: Option<&Model>, options: Any) -> PyResult<(Model, Outcome)> {
    let (wiring, reading) = (wiring(options)?, reading(options)?);
    let traces: Option<PathBuf> = option(options, "traces")?;
    let options = LearnOptions {
        method: spelled(options, "method")?.unwrap_or_default(),
        epsilon: spelled(options, "epsilon")?,
        share: spelled(options, "share")?.unwrap_or_default(),
        aggregate: spelled(options, "aggregate")?.unwrap_or_default(),
        driver: spelled(options, "driver")?.unwrap_or_default(),
        shared: option(options, "shared")?.unwrap_or_default(),
        find_inputs: option(options, "find_inputs")?,
        folds: option(options, "folds")?,
        seed: seed(options)?,
    };
    let learned = run(job, |context| match traces {
        Some(path) => {
            let (network, observations) = data::read_traces(&path, context)?;
            ioanet::learn(&observations, &network, &options, context)
        }
        None => ioanet::learn_table(&table.0, network.map(|it| it.0.clone()), &wiring, &reading, &options, context),
    })?;
    Ok((Model(learned.model.clone()), Outcome::new(learned, None)))
}

/// Reads the options of a check, and gives the check itself.
fn checker(options: Any) -> PyResult<impl FnOnce(&ioanet::Model, &Context) -> Result<Checked> + Send + use<>> {
    let ((properties, constants), data) = (questions(options)?, Data::new(options)?);
    let (strategy, follow): (Option<PathBuf>, Option<PathBuf>) =
        (option(options, "strategy")?, option(options, "follow")?);
    let sampling = Sampling {
        precision: precision(options)?,
        relative_error: option(options, "relative_error")?,
        max_steps: option(options, "max_steps")?.unwrap_or(Sampling::default().max_steps),
        seed: seed(options)?,
    };
    let engine = spelled(options, "engine")?.unwrap_or_default();
    let uncertainty = option(options, "uncertainty")?.unwrap_or_default();
    Ok(move |model: &ioanet::Model, context: &Context| {
        let options = CheckOptions {
            constants,
            engine,
            start: data.start(model, context)?,
            sampling,
            strategy: strategy.is_some(),
            follow: follow.map(Strategy::load).transpose()?,
            uncertainty,
            against: data.against(model, context)?.map(Arc::new),
        };
        let checked = ioanet::check(model, &properties, &options, context)?;
        checked.strategy.iter().zip(strategy).try_for_each(|(strategy, path)| strategy.save(path))?;
        Ok(checked)
    })
}

#[pyfunction]
pub fn check(job: Any, model: &Model, options: Any) -> PyResult<Outcome> {
    let check = checker(options)?;
    Ok(Outcome::new(run(job, |context| check(&model.0, context))?, Some(Picture::of_check)))
}

#[pyfunction]
pub fn draw(job: Any, model: &Model, path: PathBuf, title: &str, options: Any) -> PyResult<()> {
    let data = Data::new(options)?;
    let check = (!questions(options)?.0.is_empty()).then(|| checker(options)).transpose()?;
    run(job, |context| {
        let against = data.against(&model.0, &context.quiet())?;
        let fit = against.map(|observations| ioanet::score(&model.0, &observations, context)).transpose()?;
        let answers = check.map(|check| check(&model.0, context)).transpose()?.unwrap_or_default();
        ioanet::draw(&Report { answers, fit, ..Report::new(title, &model.0) }, path)
    })
}

#[pyfunction]
pub fn forecast(job: Any, model: &Model, steps: Numbers, options: Any) -> PyResult<Outcome> {
    let (steps, data) = (steps.values()?, Data::new(options)?);
    let (engine, precision, seed) =
        (spelled(options, "engine")?.unwrap_or_default(), precision(options)?, seed(options)?);
    let forecast = run(job, |context| {
        let start = data.start(&model.0, context)?;
        ioanet::forecast(&model.0, &ForecastOptions { steps, start, engine, precision, seed }, context)
    })?;
    Ok(Outcome::new(forecast, Some(Picture::of_forecast)))
}

#[pyfunction]
pub fn influence(job: Any, model: &Model, output: String, steps: Numbers, options: Any) -> PyResult<Outcome> {
    let data = Data::new(options)?;
    let options = InfluenceOptions {
        output,
        steps: steps.values()?,
        sources: option(options, "sources")?.unwrap_or_default(),
        targets: option(options, "targets")?.unwrap_or_default(),
        engine: spelled(options, "engine")?.unwrap_or_default(),
        precision: precision(options)?,
        seed: seed(options)?,
        ..Default::default()
    };
    let influence = run(job, |context| {
        ioanet::influence(&model.0, &InfluenceOptions { start: data.start(&model.0, context)?, ..options }, context)
    })?;
    Ok(Outcome::new(influence, Some(Picture::of_influence)))
}

#[pyfunction]
pub fn score(job: Any, model: &Model, table: AnyTable, options: Any) -> PyResult<Outcome> {
    let reading = reading(options)?;
    let score = run(job, |context| {
        ioanet::score(&model.0, &ioanet::Observations::read_for(&model.0, &table.0, &reading, context)?, context)
    })?;
    Ok(Outcome::new(score, None))
}

/// Runs `call` with the options of a simulation.
fn simulation<T: Send>(
    job: Any,
    model: &Model,
    options: Any,
    call: impl FnOnce(&SimulateOptions, &Context) -> Result<T> + Send,
) -> PyResult<T> {
    let (data, seed, default) = (Data::new(options)?, seed(options)?, SimulateOptions::default());
    let runs = option(options, "runs")?.unwrap_or(default.runs);
    let length = option(options, "mean_steps")?.map(Length::Geometric).or(option(options, "steps")?.map(Length::Fixed));
    let length = length.unwrap_or(default.length);
    run(job, |context| call(&SimulateOptions { runs, length, start: data.start(&model.0, context)?, seed }, context))
}

/// The nodes, the outputs, the length of each run, and the cells.
type Runs<'py> = (Vec<String>, Vec<String>, Vec<usize>, Bound<'py, PyBytes>);

#[pyfunction]
pub fn simulate<'py>(job: Any<'_, 'py>, model: &Model, options: Any) -> PyResult<Runs<'py>> {
    let drawn = simulation(job, model, options, |options, context| ioanet::simulate(&model.0, options, context))?;
    let cells = PyBytes::new(job.py(), bytemuck::cast_slice(&drawn.cells));
    Ok((drawn.nodes.into_iter().collect(), drawn.outputs, drawn.runs.iter().map(|run| run.rows.len()).collect(), cells))
}

#[pyfunction]
pub fn simulate_to(job: Any, model: &Model, path: PathBuf, options: Any) -> PyResult<Outcome> {
    let made =
        simulation(job, model, options, |options, context| ioanet::simulate_to(&model.0, path, options, context));
    Ok(Outcome::new(made?, None))
}

#[pyfunction]
pub fn export(job: Any, model: &Model, path: PathBuf, options: Any) -> PyResult<Outcome> {
    let ((properties, constants), data) = (questions(options)?, Data::new(options)?);
    let (format, template) = (spelled(options, "to")?, option(options, "template")?);
    let exported = run(job, |context| {
        let start = data.start(&model.0, context)?;
        ioanet::export(&model.0, path, &ExportOptions { format, properties, constants, start, template }, context)
    })?;
    Ok(Outcome::new(exported, None))
}

#[pyfunction]
pub fn demo(job: Any, options: Any) -> PyResult<(Model, Outcome)> {
    let runs = option(options, "runs")?.unwrap_or(DemoOptions::default().runs);
    let options = DemoOptions { runs, seed: seed(options)? };
    let demo = run(job, |context| ioanet::demo(&options, context))?;
    Ok((Model(demo.moved.clone()), Outcome::new(demo, Some(|demo| Picture::of_check(&demo.curves)))))
}

#[pyfunction]
pub fn work(job: Any, task: &[u8], first: u64, end: u64) -> PyResult<Vec<u8>> {
    run(job, |context| Ok(ioanet::work(task, first..end, context)))
}

#[pyfunction]
pub fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| ioanet::cli::run(arguments))
}
