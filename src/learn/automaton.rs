//! The structure of a template while it is learned: which state each letter leads to, without probabilities.
//!
//! Invariant: state 0 is the root, which reads the first output of each sequence and is never entered. Every other state
//! has one output, each output has a state, and every edge, used or not, leads to a state with its letter's output.

use itertools::Itertools;

use super::rows::pooled;
use super::sequences::{Sequences, Step};
use crate::limits;

/// The state in which every sequence begins.
pub const ROOT: usize = 0;

/// A deterministic automaton over letters. An edge is numbered `state * letters + letter`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Automaton {
    pub outputs: usize,
    pub letters: usize,
    /// The output of each state. The root has one of its own, `outputs`.
    pub classes: Vec<usize>,
    /// The target of each edge.
    pub next: Vec<u32>,
}

impl Automaton {
    /// One state for each output.
    pub fn first_order(sequences: &Sequences) -> Self {
        let outputs = sequences.outputs.len();
        let letters = sequences.inputs.len() * outputs;
        let next = (1..=outputs as u32).cycle().take((outputs + 1) * letters).collect();
        Self { outputs, letters, classes: std::iter::once(outputs).chain(0..outputs).collect(), next }
    }

    /// The same states over the inputs of `sequences`, which have the same outputs. All lead where the first one did.
    pub fn widened(&self, sequences: &Sequences) -> Self {
        let rows =
            self.next.chunks_exact(self.letters).map(|edges| edges[..self.outputs].repeat(sequences.inputs.len()));
        let letters = sequences.inputs.len() * self.outputs;
        Self { letters, classes: self.classes.clone(), next: rows.flatten().collect(), ..*self }
    }

    /// The number of states, the root among them.
    pub fn len(&self) -> usize {
        self.classes.len()
    }

    /// The states that an automaton over these letters may have.
    pub fn most_states(&self) -> usize {
        (limits::LEARNED_EDGES / self.letters).min(limits::STATES)
    }

    /// One state's part of a table by edge.
    #[inline]
    pub fn of<'t, T>(&self, state: usize, table: &'t [T]) -> &'t [T] {
        &table[state * self.letters..][..self.letters]
    }

    /// Adds a state with the output and edges of `original`.
    pub fn push_copy(&mut self, original: usize) -> usize {
        self.classes.push(self.classes[original]);
        self.next.extend_from_within(original * self.letters..(original + 1) * self.letters);
        self.len() - 1
    }

    /// The state that takes each step.
    #[inline]
    pub fn walk(&self, steps: &[Step]) -> impl Iterator<Item = usize> {
        steps.iter().scan(ROOT, |state, step| {
            let from = if step.is_first() { ROOT } else { *state };
            *state = self.next[from * self.letters + step.letter()] as usize;
            Some(from)
        })
    }

    /// How often each edge is taken by steps that count.
    pub fn count(&self, steps: &[Step]) -> Vec<u32> {
        let mut counts = vec![0; self.next.len()];
        self.walk(steps)
            .zip(steps)
            .for_each(|(state, step)| counts[state * self.letters + step.letter()] += step.weight());
        counts
    }

    /// The sum of `counts` over the states of each class, by letter.
    pub fn by_class(&self, counts: &[u32]) -> Vec<u32> {
        let mut sums = vec![0; (self.outputs + 1) * self.letters];
        for (&class, counts) in self.classes.iter().zip(counts.chunks_exact(self.letters)) {
            sums[class * self.letters..].iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
        sums
    }

    /// The logs of probabilities for each edge: its frequency, smoothed just enough that no letter is ruled out.
    pub fn smoothed_logs(&self, counts: &[u32]) -> Vec<f32> {
        const PRIOR: f32 = 0.3;
        let outputs = self.outputs;
        let mut logs = Vec::with_capacity(counts.len());
        for state in counts.chunks_exact(self.letters) {
            let pool = pooled(state, outputs);
            let pool_size = pool.iter().sum::<u32>() as f32 + outputs as f32;
            for row in state.chunks_exact(outputs) {
                let size = row.iter().sum::<u32>() as f32 + PRIOR;
                let p =
                    |(&count, &pooled): (&u32, &u32)| (count as f32 + PRIOR * (pooled as f32 + 1.0) / pool_size) / size;
                logs.extend(row.iter().zip(&pool).map(p).map(f32::ln));
            }
        }
        logs
    }

    /// The same automaton without the states that `traffic`, a count for each edge, does not both enter and leave.
    ///
    /// An unused edge goes where its state sends that output most often; or else where the state's successors do, which
    /// keeps what it remembers; or else to the output's busiest state.
    /// States come out by output, the busiest first.
    pub fn tidied(&self, traffic: &[u32]) -> Self {
        let leaving = traffic.chunks_exact(self.letters).map(|row| row.iter().sum::<u32>()).collect_vec();
        let mut entering = vec![0; self.len()];
        self.next.iter().zip(traffic).for_each(|(&target, count)| entering[target as usize] += count);
        let is_live = |state: usize| entering[state] > 0 && leaving[state] > 0;
        let rank = |&state: &usize| (self.classes[state], !is_live(state), std::cmp::Reverse(entering[state]));
        let (mut kept, mut renamed, mut busiest) = (vec![ROOT], vec![0; self.len()], Vec::new());
        for state in (1..self.len()).sorted_by_key(rank) {
            let is_busiest = self.classes[state] == busiest.len();
            if is_busiest {
                busiest.push(kept.len() as u32);
            }
            if is_busiest || is_live(state) {
                renamed[state] = kept.len() as u32;
                kept.push(state);
            }
        }
        let edge = |(&target, &count): (&u32, &u32)| {
            (count > 0 && is_live(target as usize)).then(|| (count, renamed[target as usize]))
        };
        let used = |state: usize| self.of(state, &self.next).iter().zip(self.of(state, traffic)).map(edge);
        let usual = |&state: &usize| {
            let mut usual = vec![None; self.outputs];
            used(state)
                .zip((0..self.outputs).cycle())
                .for_each(|(edge, output)| usual[output] = edge.max(usual[output]));
            usual.into_iter().map(|edge| edge.map(|(_, target)| target)).collect_vec()
        };
        let (usual, mut next) = (kept.iter().map(usual).collect_vec(), Vec::with_capacity(kept.len() * self.letters));
        for (&state, own) in kept.iter().zip(&usual) {
            let successors =
                used(state).flatten().k_largest(8).map(|(_, target)| &usual[target as usize]).collect_vec();
            let fallback = |output: usize| {
                own[output].or_else(|| successors.iter().find_map(|it| it[output])).unwrap_or(busiest[output])
            };
            let fallbacks = (0..self.outputs).map(fallback).collect_vec();
            next.extend(
                used(state).zip(fallbacks.iter().cycle()).map(|(edge, &fallback)| edge.map_or(fallback, |it| it.1)),
            );
        }
        Self { classes: kept.iter().map(|&state| self.classes[state]).collect(), next, ..*self }
    }
}
