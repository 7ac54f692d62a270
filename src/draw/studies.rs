//! Pictures of forecasts and of influence.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Picture;
use super::canvas::{self, TEXT, shortened};
use super::chart::{self, Axis, Curve, FRAME, Sample, bands, with_legend};
use super::matrix::Matrix;
use crate::study::{Bounded, Forecast, Influence};

/// The most nodes of a forecast, and rows or columns of influence, that are drawn.
const PANELS: usize = 12;
const INFLUENCES: usize = 40;

fn bounded(steps: u32, bounded: &Bounded) -> Sample {
    Sample { x: steps.into(), value: bounded.value, lower: bounded.lower, upper: bounded.upper }
}

impl Picture {
    /// The expected count of each output, and the probabilities of the nodes that change most.
    pub fn of_forecast(forecast: &Forecast) -> Self {
        let outputs: IndexSet<&str> = forecast.counts.iter().map(|count| &*count.output).collect();
        let curves = |samples: &mut dyn Iterator<Item = (&str, Sample)>| {
            let groups = samples.filter_map(|(output, it)| Some((outputs.get_index_of(output)?, it))).into_group_map();
            groups
                .into_iter()
                .sorted_by_key(|group| group.0)
                .map(|(hue, it)| Curve::new(outputs[hue], hue, it))
                .collect_vec()
        };
        let counts = curves(&mut forecast.counts.iter().map(|it| (&*it.output, bounded(it.steps, &it.count))));
        let total = Self::new(
            "Expected nodes with each output",
            &bands(forecast.confidence),
            &with_legend(&counts, "steps ahead"),
        );
        let mut nodes: IndexMap<&str, Vec<_>> = IndexMap::new();
        forecast.forecast.iter().for_each(|entry| nodes.entry(&entry.node).or_default().push(entry));
        let (all, change) = (nodes.len(), |curves: &[Curve]| {
            let ranges =
                curves.iter().filter_map(|curve| curve.samples.iter().map(|it| it.value).minmax().into_option());
            ranges.map(|(least, most)| most - least).fold(0.0, f64::max)
        });
        let each = nodes.into_iter().enumerate().map(|(order, (node, entries))| {
            let curves = curves(&mut entries.iter().map(|it| (&*it.output, bounded(it.steps, &it.probability))));
            (change(&curves), order, node, curves)
        });
        let shown = each
            .k_smallest_by(PANELS, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)))
            .sorted_by_key(|it| it.1)
            .collect_vec();
        let up = Axis::up(&shown.iter().flat_map(|it| it.3.clone()).collect_vec(), 4.0);
        let panels = shown.iter().map(|(.., node, curves)| {
            let mut panel = chart::draw(curves, &up, (175.0, 90.0), "");
            panel.text((0.0, -14.0), &shortened(node, 24), TEXT);
            panel
        });
        let remark =
            if all > PANELS { format!("The {PANELS} of {all} nodes that change most.") } else { String::new() };
        let panels = canvas::shelves(&panels.collect_vec(), FRAME.0 + 80.0, 20.0);
        Self::gathered(&[total, Self::new("Probability of each output, by node", &remark, &panels)])
    }

    /// Each pair's strongest influence over the steps, as a matrix; of many nodes, those with the most.
    pub fn of_influence(influence: &Influence) -> Self {
        let (mut sources, mut targets) = (IndexMap::<&str, f64>::new(), IndexMap::<&str, f64>::new());
        for entry in &influence.influence {
            let size = if entry.source == entry.target { 0.0 } else { entry.change.value.abs() };
            *sources.entry(&entry.source).or_default() += size;
            *targets.entry(&entry.target).or_default() += size;
        }
        let cut = sources.len().max(targets.len()) > INFLUENCES;
        let [rows, columns] = [sources, targets].map(|nodes| -> IndexSet<&str> {
            let strongest = nodes.into_iter().enumerate().sorted_by(|a, b| b.1.1.total_cmp(&a.1.1)).take(INFLUENCES);
            strongest.sorted_by_key(|node| node.0).map(|(_, (name, _))| name).collect()
        });
        let mut cells = FxHashMap::default();
        for entry in &influence.influence {
            let Some(place) = rows.get_index_of(&*entry.source).zip(columns.get_index_of(&*entry.target)) else {
                continue;
            };
            let cell: &mut f64 = cells.entry(place).or_default();
            *cell = std::cmp::max_by(*cell, entry.change.value, |a, b| a.abs().total_cmp(&b.abs()));
        }
        let scale = cells.values().map(|value| value.abs()).fold(1e-9, f64::max);
        let [rows, columns] = [rows, columns].map(Vec::from_iter);
        let steps = influence.influence.iter().map(|entry| entry.steps).minmax().into_option().unwrap_or_default();
        let when = if steps.0 == steps.1 {
            format!("at step {}", steps.0)
        } else {
            format!("at its largest over steps {} to {}", steps.0, steps.1)
        };
        let mut remark = format!(
            "How much the row's node showing it at step 0 changes the chance\nthat the column's node shows it, {when}."
        );
        if cut {
            remark += &format!("\nThe {INFLUENCES} nodes that give the most, and that take the most.");
        }
        let content = Matrix { rows: &rows, columns: &columns, cells: &cells, scale }.draw();
        Self::new(&format!("Influence of {}", influence.output), &remark, &content)
    }
}
