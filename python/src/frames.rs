//! Results of millions of entries as columns, which pandas takes without an object for each cell.

use std::collections::HashMap;

use ioanet::study::Bounded;
use ioanet::{Engine, Forecast, Influence};

/// A header, a NumPy type, the values, and the labels that they stand for, if any.
pub type Column<'a> = (&'static str, &'static str, Vec<u8>, Option<Vec<&'a str>>);

pub fn of_forecast(forecast: &Forecast) -> Vec<Column<'_>> {
    let all = || forecast.forecast.iter();
    let (nodes, outputs) = (all().map(|it| &*it.node), all().map(|it| &*it.output));
    let keys = [texts("node", nodes), steps(all().map(|it| it.steps)), texts("output", outputs)];
    keys.into_iter().chain(values(all().map(|it| it.probability))).collect()
}

pub fn of_influence(influence: &Influence) -> Vec<Column<'_>> {
    let all = || influence.influence.iter();
    let (sources, targets) = (all().map(|it| &*it.source), all().map(|it| &*it.target));
    let keys = [texts("source", sources), texts("target", targets), steps(all().map(|it| it.steps))];
    keys.into_iter().chain(values(all().map(|it| it.change))).collect()
}

fn texts<'a>(name: &'static str, cells: impl Iterator<Item = &'a str>) -> Column<'a> {
    let (mut codes, mut labels) = (HashMap::new(), Vec::new());
    let code = |cell| {
        *codes.entry(cell).or_insert_with(|| {
            labels.push(cell);
            labels.len() as u32 - 1
        })
    };
    (name, "uint32", cells.map(code).flat_map(u32::to_ne_bytes).collect(), Some(labels))
}

fn steps(cells: impl Iterator<Item = u32>) -> Column<'static> {
    ("steps", "int64", cells.map(i64::from).flat_map(i64::to_ne_bytes).collect(), None)
}

fn values(cells: impl Iterator<Item = Bounded> + Clone) -> [Column<'static>; 4] {
    let numbers = |name, part: fn(Bounded) -> f64| {
        (name, "float64", cells.clone().map(part).flat_map(f64::to_ne_bytes).collect(), None)
    };
    let engines = cells.clone().map(|it| if it.engine == Engine::Exact { "exact" } else { "simulate" });
    let [lower, upper] = [numbers("lower", |it| it.lower), numbers("upper", |it| it.upper)];
    [numbers("value", |it| it.value), texts("engine", engines), lower, upper]
}
