//! Solves [`Equations`] directly, by eliminating one vertex after another.
//!
//! The chance of leaving a vertex is the sum of its other edges, never 1 minus its loop (Grassmann, Taksar and Heyman),
//! so a loop of any slowness costs no precision. Vertices with the fewest edges go first; a dense core goes as a matrix.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fearless_simd::{Level, dispatch};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ENDS;
use super::linear::{Equations, Pair};
use crate::check::exact::budget::Resources;
use crate::error::Result;

/// The work of changing one entry of a sparse row, and of a dense one.
const SPARSE_WORK: f64 = 25.0;
const DENSE_WORK: f64 = 0.3;

/// A vertex's edges to other vertices, and its two gains and its exit.
#[derive(Default)]
struct Row {
    edges: FxHashMap<u32, f64>,
    rest: [f64; 3],
}

/// The solution, unless it takes more than `allowance` of work, or too much memory.
pub(super) fn eliminate(equations: &Equations, mut allowance: f64, resources: Resources) -> Result<Option<Vec<Pair>>> {
    let graph = &equations.graph;
    let mut rows = graph
        .vertices()
        .map(|it| it as usize)
        .map(|it| Row { rest: [equations.gains[it][0], equations.gains[it][1], equations.exits[it]], ..Row::default() })
        .collect_vec();
    let mut sources = vec![FxHashSet::<u32>::default(); graph.len()];
    for (source, target, weight) in graph.all_edges().filter(|edge| edge.0 != edge.1) {
        *rows[source as usize].edges.entry(target).or_default() += weight;
        sources[target as usize].insert(source);
    }
    let fill =
        |rows: &[Row], sources: &[FxHashSet<u32>], it: u32| rows[it as usize].edges.len() * sources[it as usize].len();
    let mut queue: BinaryHeap<_> =
        (ENDS..graph.len() as u32).map(|it| Reverse((fill(&rows, &sources, it), it))).collect();
    let (mut order, mut entries) = (Vec::new(), graph.targets.len());
    while let Some(&Reverse((promised, vertex))) = queue.peek() {
        let (cost, left) = (fill(&rows, &sources, vertex), queue.len() as f64);
        if cost > promised {
            queue.pop();
            queue.push(Reverse((cost, vertex)));
            continue;
        }
        if SPARSE_WORK * cost as f64 > DENSE_WORK * left * left && left > 16.0 {
            break;
        }
        allowance -= SPARSE_WORK * (4 + cost) as f64;
        if allowance < 0.0 || resources.afford(40.0 * (entries + cost) as f64).is_err() {
            return Ok(None);
        }
        resources.spend(SPARSE_WORK * (4 + cost) as f64)?;
        queue.pop();
        let mut row = std::mem::take(&mut rows[vertex as usize]);
        let leaving = row.rest[2] + row.edges.values().sum::<f64>();
        row.edges.values_mut().chain(&mut row.rest).for_each(|entry| *entry /= leaving);
        row.edges.keys().for_each(|&target| _ = sources[target as usize].remove(&vertex));
        for source in std::mem::take(&mut sources[vertex as usize]) {
            let outer = &mut rows[source as usize];
            let weight = outer.edges.remove(&vertex).unwrap_or(0.0);
            outer.rest.iter_mut().zip(row.rest).for_each(|(entry, more)| *entry += weight * more);
            for (&target, &onward) in row.edges.iter().filter(|(target, _)| **target != source) {
                *outer.edges.entry(target).or_insert_with(|| {
                    entries += usize::from(sources[target as usize].insert(source));
                    0.0
                }) += weight * onward;
            }
        }
        rows[vertex as usize] = row;
        order.push(vertex);
    }

    let core = queue.into_iter().map(|Reverse((_, vertex))| vertex).sorted_unstable().collect_vec();
    let size = core.len() as f64;
    if DENSE_WORK * size.powi(3) / 3.0 > allowance
        || resources.afford(8.0 * size * size + 40.0 * entries as f64).is_err()
    {
        return Ok(None);
    }
    let mut values = vec![[0.0; 2]; graph.len()];
    core.iter().zip(solve_dense(&rows, &core, resources)?).for_each(|(&vertex, value)| values[vertex as usize] = value);
    for &vertex in order.iter().rev() {
        let row = &rows[vertex as usize];
        let sum =
            |lane: usize| row.edges.iter().map(|(&target, weight)| weight * values[target as usize][lane]).sum::<f64>();
        values[vertex as usize] = [0, 1].map(|lane| row.rest[lane] + sum(lane));
    }
    Ok(Some(values))
}

/// The same elimination on the vertices of `core`, which is sorted, as a matrix whose rows end with gains and exit.
fn solve_dense(rows: &[Row], core: &[u32], resources: Resources) -> Result<Vec<Pair>> {
    let (size, width, level) = (core.len(), core.len() + 3, Level::new());
    let mut matrix = vec![0.0; size * width];
    for (line, &vertex) in matrix.chunks_mut(width).zip(core) {
        let Row { edges, rest } = &rows[vertex as usize];
        edges.iter().for_each(|(target, &weight)| line[core.partition_point(|it| it < target)] = weight);
        line[size..].copy_from_slice(rest);
    }
    for pivot in 0..size {
        resources.spend(DENSE_WORK * ((size - pivot) as f64).powi(2))?;
        let (line, below) = matrix[pivot * width..].split_at_mut(width);
        let leaving = line[pivot + 1..size].iter().sum::<f64>() + line[size + 2];
        line[pivot + 1..].iter_mut().for_each(|entry| *entry /= leaving);
        let absorb = |outer: &mut [f64]| {
            let (weight, entries) = (outer[pivot], outer[pivot + 1..].iter_mut().zip(&line[pivot + 1..]));
            if weight > 0.0 {
                dispatch!(level, _ => entries.for_each(|(entry, onward)| *entry += weight * onward));
            }
        };
        if size - pivot > 512 {
            below.par_chunks_mut(width).for_each(absorb)
        } else {
            below.chunks_mut(width).for_each(absorb)
        }
    }
    let mut values = vec![[0.0; 2]; size];
    for (pivot, line) in matrix.chunks(width).enumerate().rev() {
        let sum = |lane: usize| (pivot + 1..size).map(|other| line[other] * values[other][lane]).sum::<f64>();
        values[pivot] = [0, 1].map(|lane| line[size + lane] + sum(lane));
    }
    Ok(values)
}
