//! The model file, the property language and the exact engine, through the library.

mod large;
mod large_file;
mod model_file;
mod suite;
mod syntax;

use ioanet::{CheckOptions, CheckResult, Context, Engine, Model, Result};

fn exactly() -> CheckOptions {
    CheckOptions { engine: Engine::Exact, ..CheckOptions::default() }
}

fn check_with(model: &Model, property: &str, options: &CheckOptions) -> Result<CheckResult> {
    Ok(ioanet::check(model, &[property.parse()?], options, &Context::default())?.results.remove(0))
}

/// Checks that the bounds of `property` hold `value`, and are as tight as promised.
#[track_caller]
fn assert_value(model: &Model, property: &str, options: &CheckOptions, value: f64) {
    let found = check_with(model, property, options).unwrap_or_else(|error| panic!("{property}: {error}"));
    let encloses = found.lower <= value * (1.0 + 1e-11) && value * (1.0 - 1e-11) <= found.upper;
    let tight = found.lower == found.upper || found.upper - found.lower <= 1e-6 * found.lower;
    assert!(encloses && tight, "{property}: expected {value}, found {found:?}");
}
