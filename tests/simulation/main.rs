//! The stepping kernel, the statistical engine, and executors, through the library.

mod engine;
mod executor;
mod runs;

use ioanet::{CheckOptions, CheckResult, Context, Engine, Model, Result, Sampling};

fn social() -> Model {
    Model::load("examples/social/model.toml").unwrap()
}

/// Nodes `c0`, `c1`, … that start `off`, and go `on` for good with probability `p` at each step.
fn switches(nodes: usize, p: f64, row_extras: &str) -> Model {
    let nodes: String = (0..nodes).map(|i| format!("nodes.c{i} = {{ template = 'switch' }}\n")).collect();
    let rows = format!(
        "{{ from = 'off', to = {{ off = {}, on = {p:e} }} }}, {{ from = 'on', to = 'on' {row_extras} }}",
        1.0 - p
    );
    let template = format!("initial = 'off'\nstates = {{ off = 'off', on = 'on' }}\ntransitions = [{rows}]");
    format!("format = 1\n{nodes}[templates.switch]\n{template}").parse().unwrap()
}

fn simulated(model: &Model, property: &str, sampling: Sampling, context: &Context) -> Result<CheckResult> {
    let options = CheckOptions { engine: Engine::Simulate, sampling, ..Default::default() };
    Ok(ioanet::check(model, &[property.parse()?], &options, context)?.results.remove(0))
}
