//! An automaton laid over its data, so that a change to some edges can be scored exactly without a full recount.
//!
//! A trial reruns the data from each step that takes a changed edge, and stops as soon as the new path is back on the
//! old one. Most automata forget quickly, so a trial costs a few steps for each use of its edges, and a pass
//! over the letters of each state whose counts it changes.
//!
//! Invariant: `before`, the counts and the shares always agree with the automaton. The lists of visits may hold stale
//! entries, at which a rerun finds nothing to change.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::score::{Census, Scorer, Share};
use crate::learn::automaton::{Automaton, ROOT};
use crate::learn::sequences::Step;

/// A change to an automaton.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Move {
    /// Gives each edge a new target.
    Redirect(Vec<(usize, u32)>),
    /// Sends edges to a new copy of `state`. With `keeps_loops`, the copy loops to itself where the original does.
    Split { state: usize, edges: Vec<usize>, keeps_loops: bool },
}

pub struct Layout<'a> {
    pub steps: &'a [Step],
    repeats: &'a [u8],
    pub scorer: &'a Scorer,
    pub automaton: Automaton,
    pub counts: Vec<u32>,
    /// The state that takes each step.
    pub before: Vec<u32>,
    /// The steps that take each edge, as ranges of `visits`; and those that have come to it since.
    visit_ends: Vec<u32>,
    visits: Vec<u32>,
    late_visits: FxHashMap<usize, Vec<u32>>,
    shares: Vec<Share>,
    census: Census,
}

/// A private copy of a layout's tables, in which moves are tried and undone.
pub struct Bench {
    automaton: Automaton,
    counts: Vec<u32>,
    /// The states whose counts the move has changed.
    is_touched: Vec<bool>,
    /// Each state and output for which it has changed a target.
    relinked: Vec<(usize, usize)>,
    /// A bit for each step to rerun from.
    marks: Vec<u64>,
}

impl<'a> Layout<'a> {
    pub fn new(steps: &'a [Step], repeats: &'a [u8], scorer: &'a Scorer, automaton: Automaton) -> Self {
        let letters = automaton.letters;
        let (mut counts, mut visit_ends) = (vec![0; automaton.next.len()], vec![0; automaton.next.len()]);
        let note = |(state, step): (usize, &Step)| {
            counts[state * letters + step.letter()] += step.weight();
            visit_ends[state * letters + step.letter()] += 1;
            state as u32
        };
        let before: Vec<u32> = automaton.walk(steps).zip(steps).map(note).collect();
        let mut start = 0;
        visit_ends.iter_mut().for_each(|slot| start += std::mem::replace(slot, start));
        let mut visits = vec![0; steps.len()];
        for ((&state, step), at) in before.iter().zip(steps).zip(0..) {
            let end = &mut visit_ends[state as usize * letters + step.letter()];
            visits[*end as usize] = at;
            *end += 1;
        }
        let (shares, census) = scorer.shares(&automaton, &counts);
        Self {
            steps,
            repeats,
            scorer,
            automaton,
            counts,
            before,
            visit_ends,
            visits,
            late_visits: FxHashMap::default(),
            shares,
            census,
        }
    }

    pub fn score(&self) -> f64 {
        self.scorer.total(&self.shares, &self.census)
    }

    /// The steps that took `edge` when the layout was made.
    pub fn visits(&self, edge: usize) -> &[u32] {
        let start = edge.checked_sub(1).map_or(Some(&0), |before| self.visit_ends.get(before));
        start.zip(self.visit_ends.get(edge)).map_or(&[], |(&start, &end)| &self.visits[start as usize..end as usize])
    }

    /// The automaton without dead states.
    pub fn tidied(&self) -> Automaton {
        let mut traffic = self.counts.clone();
        // A silent step keeps its edge, or the steps after it would be counted elsewhere.
        for (&state, step) in self.before.iter().zip(self.steps).filter(|(_, step)| step.weight() == 0) {
            traffic[state as usize * self.automaton.letters + step.letter()] += 1;
        }
        self.automaton.tidied(&traffic)
    }

    pub fn bench(&self) -> Bench {
        Bench {
            automaton: self.automaton.clone(),
            counts: self.counts.clone(),
            is_touched: Vec::new(),
            relinked: Vec::new(),
            marks: vec![0; self.steps.len().div_ceil(64)],
        }
    }

    /// What `change` would add to the score.
    pub fn gain(&self, bench: &mut Bench, change: &Move) -> f64 {
        self.rerun(bench, change, |_, _| {});
        let (gain, ..) = self.assess(bench);
        self.reset(bench);
        gain
    }

    /// Makes `change` if that raises the score.
    pub fn improve(&mut self, bench: &mut Bench, change: &Move) {
        let mut moved = Vec::new();
        self.rerun(bench, change, |steps, state| moved.extend(steps.map(|at| (at as u32, state as u32))));
        if self.assess(bench).0 < 1e-3 {
            return self.reset(bench);
        }
        bench.relinked.drain(..).for_each(|(state, _)| bench.is_touched[state] = true);
        let (_, shares, census) = self.assess(bench);
        self.automaton.classes.clone_from(&bench.automaton.classes);
        self.automaton.next.resize(bench.counts.len(), 0);
        self.counts.resize(bench.counts.len(), 0);
        self.shares.resize(bench.automaton.len(), Share::default());
        let letters = self.automaton.letters;
        for (state, share) in shares {
            self.automaton.next[state * letters..][..letters]
                .copy_from_slice(bench.automaton.of(state, &bench.automaton.next));
            self.counts[state * letters..][..letters].copy_from_slice(bench.automaton.of(state, &bench.counts));
            self.shares[state] = share;
        }
        self.census = census;
        for (at, state) in moved {
            self.before[at as usize] = state;
            self.late_visits.entry(state as usize * letters + self.steps[at as usize].letter()).or_default().push(at);
        }
    }

    /// Makes `change` on the bench, and recounts. `moved` hears of the steps that another state now takes.
    fn rerun(&self, bench: &mut Bench, change: &Move, mut moved: impl FnMut(Range<usize>, usize)) {
        let Bench { automaton, counts, is_touched, relinked, marks } = bench;
        let letters = automaton.letters;
        relinked.clear();
        is_touched.clear();
        is_touched.resize(automaton.len(), false);
        let mut redirect = |automaton: &mut Automaton, edge: usize, target: u32| {
            automaton.next[edge] = target;
            relinked.push((edge / letters, edge % automaton.outputs));
            for &at in self.visits(edge).iter().chain(self.late_visits.get(&edge).into_iter().flatten()) {
                marks[at as usize / 64] |= 1 << (at % 64);
            }
        };
        match change {
            Move::Redirect(edges) => edges.iter().for_each(|&(edge, target)| redirect(automaton, edge, target)),
            &Move::Split { state, ref edges, keeps_loops } => {
                let copy = automaton.len() as u32;
                edges.iter().for_each(|&edge| redirect(automaton, edge, copy));
                automaton.push_copy(state);
                let loops = automaton.next[copy as usize * letters..].iter_mut().filter(|next| **next == state as u32);
                loops.filter(|_| keeps_loops).for_each(|next| *next = copy);
                counts.resize(automaton.next.len(), 0);
                is_touched.push(true);
            }
        }
        let (steps, before, next) = (self.steps, &self.before[..self.steps.len()], &automaton.next[..]);
        let mut at = 0;
        for (word, bits) in marks.iter_mut().enumerate().filter(|(_, bits)| **bits != 0) {
            while *bits != 0 {
                let marked = word * 64 + bits.trailing_zeros() as usize;
                *bits &= *bits - 1;
                if marked < at {
                    continue;
                }
                let mut state = next[before[marked] as usize * letters + steps[marked].letter()] as usize;
                at = marked + 1;
                while let Some(old) = before.get(at).map(|&old| old as usize).filter(|&old| old != state && old != ROOT)
                {
                    let (old_edge, edge) = (old * letters + steps[at].letter(), state * letters + steps[at].letter());
                    // Where both paths idle on a repeated step, they do so until the repeats end.
                    let idles = next[edge] as usize == state && before.get(at + 1) == Some(&(old as u32));
                    let times = if idles { self.repeats[at] } else { 1 };
                    counts[old_edge] -= steps[at].weight() * u32::from(times);
                    counts[edge] += steps[at].weight() * u32::from(times);
                    (is_touched[old], is_touched[state]) = (true, true);
                    moved(at..at + usize::from(times), state);
                    (state, at) = (next[edge] as usize, at + usize::from(times));
                }
            }
        }
        relinked.retain(|&(state, _)| !is_touched[state]);
        relinked.sort_unstable();
        relinked.dedup();
    }

    /// The gain of the bench over the layout, with the shares of the touched states and the census that it then has.
    fn assess(&self, bench: &Bench) -> (f64, Vec<(usize, Share)>, Census) {
        let Bench { automaton, counts, .. } = bench;
        let (mut gain, mut shares, mut census) = (0.0, Vec::new(), self.census.clone());
        for state in (0..automaton.len()).filter(|&state| bench.is_touched[state]) {
            let class = automaton.classes[state];
            let share = self.scorer.share(class, automaton.of(state, counts), automaton.of(state, &automaton.next));
            if let Some(old) = self.shares.get(state) {
                census.enter(class, old, -1);
                gain -= old.own;
            }
            census.enter(class, &share, 1);
            gain += share.own;
            shares.push((state, share));
        }
        for &(state, output) in &bench.relinked {
            let links = |it: &Automaton| self.scorer.links(output, it.of(state, counts), it.of(state, &it.next));
            let (old, new) = (links(&self.automaton), links(automaton));
            census.link(output, new.0 as i32 - old.0 as i32);
            gain += new.1 - old.1;
        }
        (gain + self.census.cost() - census.cost(), shares, census)
    }

    fn reset(&self, bench: &mut Bench) {
        let Automaton { outputs, letters, classes, next } = &self.automaton;
        bench.automaton.classes.truncate(classes.len());
        bench.automaton.next.truncate(next.len());
        bench.counts.truncate(next.len());
        for &(state, output) in &bench.relinked {
            let edges = (state * letters + output..(state + 1) * letters).step_by(*outputs);
            edges.for_each(|edge| bench.automaton.next[edge] = next[edge]);
        }
        for state in (0..classes.len()).filter(|&state| bench.is_touched[state]) {
            let edges = state * letters..(state + 1) * letters;
            bench.automaton.next[edges.clone()].copy_from_slice(&next[edges.clone()]);
            bench.counts[edges.clone()].copy_from_slice(&self.counts[edges]);
        }
    }
}

/// For each step, how many equal ones begin there, up to 255.
pub fn repeats(steps: &[Step]) -> Vec<u8> {
    let runs = steps.chunk_by(|a, b| a == b);
    runs.flat_map(|run| (1..=run.len()).rev().map(|left| u8::try_from(left).unwrap_or(u8::MAX))).collect()
}
