//! The long-run share of steps in which a condition holds, on a chain: periodic or not, with any bottom components.

use itertools::Itertools;

use super::analysis::Analysis;
use super::linear::Pair;
use super::product::Chain;
use super::solver::{Aim, NO_REWARD, Solver};
use super::{ENDS, Graph};
use crate::check::exact::Bounds;
use crate::check::exact::budget::Resources;
use crate::error::Result;
use crate::logic::{Monitor, Residual};

impl Chain {
    /// The long-run share of steps in which `condition` holds, from the start. The system must have no choices.
    ///
    /// Within a bottom component it is the share within one round trip from any state back to it.
    pub fn share(
        &self,
        condition: Residual,
        tolerance: f64,
        monitor: &mut Monitor,
        resources: Resources,
    ) -> Result<Bounds> {
        let holds: Vec<bool> =
            self.letters.iter().map(|&it| monitor.step(condition, it).map(|it| it == Residual::TRUE)).try_collect()?;
        let reward = |state: u32| [0, 1].map(|lane| f64::from(holds[(state - ENDS) as usize] == (lane == 0)));
        let (graph, root) = (&self.graph, self.origin(None) as usize);
        let analysis = Analysis::new(graph);
        let policy = analysis.possibly(&[], |_| true).policy;
        let mut trips =
            Solver::new(&analysis, policy.clone(), vec![[0.0; 2]; graph.len()], &reward, tolerance, resources);
        let (mut values, mut errors) = (vec![[0.0; 2]; graph.len()], vec![0.0; graph.len()]);
        let (mut is_open, mut mass) = (vec![true; graph.len()], vec![[0.0; 2]; graph.len()]);
        let mut ends = [Vec::new(), Vec::new()];
        for bottom in analysis.end_components(resources.context)? {
            let states = bottom.iter().copied().filter(|&vertex| graph.is_state(vertex)).collect_vec();
            let mut trip =
                states.iter().fold([0.0; 2], |any, &state| [0, 1].map(|lane| reward(state)[lane].max(any[lane])));
            (0..2).filter(|&lane| trip[lane] > 0.0).for_each(|lane| ends[lane].push(bottom[0]));
            let mut error = 0.0;
            if trip == [1.0; 2] {
                let home = frequent_state(graph, &bottom, &mut mass);
                error = 2.0 * trips.solve(&bottom, Some(home), tolerance)?;
                trip = trips.values[home as usize];
            }
            for vertex in bottom.into_iter().map(|vertex| vertex as usize) {
                (values[vertex], errors[vertex], is_open[vertex]) =
                    (trip.map(|it| it / (trip[0] + trip[1])), error, false);
            }
        }
        let [sometimes, not_always] = ends.map(|ends| analysis.possibly(&ends, |_| true).contains[root]);
        if !(sometimes && not_always) {
            return Ok(Bounds::exactly(f64::from(sometimes)));
        }
        let mut solver = Solver::new(&analysis, policy, values, NO_REWARD, tolerance, resources);
        solver.errors = errors;
        solver.optimise(&graph.vertices().filter(|&it| is_open[it as usize]).collect_vec(), Aim::Odds)?;
        Ok(Bounds::around(solver.values[root][0], solver.errors[root]).strictly_inside())
    }
}

/// A state of the bottom component `members` where mass gathers, so that a round trip from it is not absurdly long.
fn frequent_state(graph: &Graph, members: &[u32], mass: &mut [Pair]) -> u32 {
    members.iter().for_each(|&vertex| mass[vertex as usize] = [1.0, 0.0]);
    for round in 0..30 {
        for &vertex in members.iter().rev() {
            let moving = std::mem::take(&mut mass[vertex as usize][0]);
            mass[vertex as usize][1] += moving * f64::from(round);
            graph.edges(vertex).for_each(|(target, weight)| mass[target as usize][0] += moving * weight);
        }
    }
    let states = members.iter().copied().filter(|&vertex| graph.is_state(vertex));
    states.max_by(|&a, &b| mass[a as usize][1].total_cmp(&mass[b as usize][1])).expect("every cycle has a state")
}
