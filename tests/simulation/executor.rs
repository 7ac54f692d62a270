use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ioanet::{CheckOptions, Context, Engine, Executor, LearnOptions, Model, Sampling, SimulateOptions};

use crate::{social, switches};

/// Works through the parts from bytes alone, last first.
#[derive(Default)]
struct Backwards(AtomicUsize);

impl Executor for Backwards {
    fn workers(&self) -> usize {
        7
    }

    fn run(&self, task: &[u8], parts: &[Range<u64>]) -> ioanet::Result<Vec<Vec<u8>>> {
        self.0.fetch_add(parts.len(), Ordering::Relaxed);
        let mut results: Vec<_> =
            parts.iter().rev().map(|it| ioanet::work(task, it.clone(), &Context::default())).collect();
        results.reverse();
        Ok(results)
    }
}

fn assert_same_everywhere<T: serde::Serialize>(call: impl Fn(&Context) -> ioanet::Result<T>) {
    let executor = Arc::new(Backwards::default());
    let text = |context: Context| serde_json::to_string(&call(&context).unwrap()).unwrap();
    let alone = text(Context::default().with_threads(1));
    assert_eq!(alone, text(Context::default().with_threads(5)));
    assert_eq!(alone, text(Context::default().with_executor(executor.clone())));
    assert!(executor.0.load(Ordering::Relaxed) > 1);
}

fn assert_same_check(model: &Model, property: &str, options: &CheckOptions) {
    assert_same_everywhere(|context| ioanet::check(model, &[property.parse()?], options, context));
}

#[test]
fn sweeps_of_conditionals() {
    let options = CheckOptions { constants: "L=2:6".parse().unwrap(), engine: Engine::Simulate, ..Default::default() };
    assert_same_check(&social(), "P=? [ F<=9 u1=share || X^L u2=update ]", &options);
}

#[test]
fn rare_events() {
    let sampling = Sampling { relative_error: Some(0.3), ..Default::default() };
    let options = CheckOptions { engine: Engine::Simulate, sampling, ..Default::default() };
    assert_same_check(&switches(12, 0.1, ""), "P=? [ X^2 count(on)>=12 ]", &options);
}

#[test]
fn uncertainty() {
    let model = Model::load("examples/rainfall/model.toml").unwrap();
    assert_same_check(&model, "P=? [ X^2 Acopiara=rain ]", &CheckOptions { uncertainty: true, ..Default::default() });
}

#[test]
fn folds() {
    let runs =
        ioanet::simulate(&social(), &SimulateOptions { runs: 20, ..Default::default() }, &Context::default()).unwrap();
    let options = LearnOptions { folds: Some(3), ..Default::default() };
    assert_same_everywhere(|context| ioanet::learn(&runs, &social(), &options, context));
}
