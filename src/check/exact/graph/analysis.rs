//! What the edges alone decide: what can be reached, what can be reached surely, and where a run can stay for ever.

use itertools::Itertools;

use super::components::Tarjan;
use super::{ENDS, Graph};
use crate::context::Context;
use crate::error::Result;

/// A graph with its edges reversed too.
pub(super) struct Analysis<'g> {
    pub graph: &'g Graph,
    reversed: Graph,
}

/// The vertices that can get somewhere, and for each the target that takes it a step nearer.
pub(super) struct Attractor {
    pub contains: Vec<bool>,
    pub policy: Vec<u32>,
}

impl<'g> Analysis<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let edges = graph.all_edges().map(|(source, target, weight)| (target, source, weight));
        Self { graph, reversed: Graph { weights: Vec::new(), ..Graph::from_edges(graph.is_state.clone(), edges) } }
    }

    /// Walks backwards from `pending`, breadth first, along each edge from a source to a target that `joins` accepts.
    pub fn spread(&self, mut pending: Vec<u32>, mut joins: impl FnMut(u32, u32) -> bool) {
        let mut next = 0;
        while let Some(&target) = pending.get(next) {
            pending.extend(self.reversed.targets(target).iter().filter(|&&source| joins(source, target)));
            next += 1;
        }
    }

    /// The vertices from which a scheduler can reach `goals` with positive probability, through `allowed` ones.
    pub fn possibly(&self, goals: &[u32], allowed: impl Fn(u32) -> bool) -> Attractor {
        let first = |vertex| self.graph.targets(vertex).first().copied().unwrap_or(vertex);
        let mut found =
            Attractor { contains: vec![false; self.graph.len()], policy: self.graph.vertices().map(first).collect() };
        goals.iter().for_each(|&goal| found.contains[goal as usize] = true);
        self.spread(goals.to_vec(), |source, target| {
            let joins = !found.contains[source as usize] && allowed(source);
            if joins {
                (found.contains[source as usize], found.policy[source as usize]) = (true, target);
            }
            joins
        });
        found
    }

    /// The vertices from which a scheduler can reach `goals` with probability 1.
    pub fn surely(&self, goals: &[u32], context: &Context) -> Result<Attractor> {
        let graph = self.graph;
        let mut options = graph
            .vertices()
            .map(|it| if graph.is_state(it) { graph.targets(it).len().max(1) } else { 1 })
            .collect_vec();
        goals.iter().for_each(|&goal| options[goal as usize] = usize::MAX);
        loop {
            context.proceed()?;
            let found = self.possibly(goals, |vertex| options[vertex as usize] > 0);
            let lost =
                graph.vertices().filter(|&it| options[it as usize] > 0 && !found.contains[it as usize]).collect_vec();
            if lost.is_empty() {
                return Ok(found);
            }
            self.remove(lost, &mut options);
        }
    }

    /// Removes `lost`, and every vertex that then has no `options` left. A coin has one, which any loss takes.
    fn remove(&self, lost: Vec<u32>, options: &mut [usize]) {
        lost.iter().for_each(|&vertex| options[vertex as usize] = 0);
        self.spread(lost, |source, _| {
            let left = &mut options[source as usize];
            *left > 0 && {
                *left -= 1;
                *left == 0
            }
        });
    }

    /// The maximal sets in which a scheduler can keep a run for ever, visiting all. On a chain, the bottom components.
    pub fn end_components(&self, context: &Context) -> Result<Vec<Vec<u32>>> {
        let graph = self.graph;
        let (mut tarjan, mut options) = (Tarjan::new(graph.len()), vec![0; graph.len()]);
        let (mut candidates, mut found) = (vec![(ENDS..graph.len() as u32).collect_vec()], Vec::new());
        while let Some(candidate) = candidates.pop() {
            context.proceed()?;
            for component in tarjan.components(&candidate, |it| graph.targets(it)).iter().filter(|it| it.len() > 1) {
                component.iter().for_each(|&vertex| options[vertex as usize] = 1);
                let mut lost = Vec::new();
                for &vertex in component {
                    let inside = graph.targets(vertex).iter().filter(|&&target| options[target as usize] > 0).count();
                    match graph.is_state(vertex) {
                        true => options[vertex as usize] = inside,
                        false => lost.extend((inside < graph.targets(vertex).len()).then_some(vertex)),
                    }
                }
                let whole = lost.is_empty();
                self.remove(lost, &mut options);
                let kept =
                    component.iter().copied().filter(|&it| std::mem::take(&mut options[it as usize]) > 0).collect();
                if whole { &mut found } else { &mut candidates }.push(kept);
            }
        }
        Ok(found)
    }
}
