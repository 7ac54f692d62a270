//! Folds a prefix tree into an automaton by red-blue merging.
//!
//! The tree is never changed, so every ε works on the same one. Tests compare its own frequencies, which keeps them
//! independent of earlier merges. A fold hands each node of the blue subtree to the red state that its prefix now leads
//! to; a node whose edge is still undecided waits there, behind the blue node that stands for that edge.
//!
//! Invariant: each tree node is handed on once, so all folds together cost one pass over the tree. Tests cost at most
//! one subtree comparison for each pair of a red and a blue node. Walks use explicit stacks: the tree is as deep as the
//! longest run.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::{EitherOrBoth, Itertools};
use rustc_hash::FxHashMap;

use super::tree::Tree;
use crate::context::Context;
use crate::error::Result;
use crate::learn::automaton::{Automaton, ROOT};

const UNDECIDED: u32 = u32::MAX;

/// The automaton at `epsilon`, over the letters of `first_order`; `None` if it would have too many states.
pub fn merge(tree: &Tree, first_order: &Automaton, epsilon: f64, context: &Context) -> Result<Option<Automaton>> {
    let Automaton { outputs, letters, .. } = *first_order;
    let mut test =
        Hoeffding { tree, outputs: outputs as u32, factor: (0.5 * (2.0 / epsilon).ln()).sqrt(), pairs: Vec::new() };
    let mut folder = Folder {
        tree,
        automaton: Automaton { outputs, letters, classes: vec![outputs], next: vec![UNDECIDED; letters] },
        counts: vec![0; letters],
        blue: BinaryHeap::new(),
        waiting: FxHashMap::default(),
        stack: Vec::new(),
    };
    // For each output, its red states with their tree nodes, shortest prefix first.
    let mut reds: Vec<Vec<(u32, u32)>> = vec![Vec::new(); outputs];
    folder.fold(0, ROOT as u32);
    while let Some(Reverse((blue, edge))) = folder.blue.pop() {
        context.proceed()?;
        let reds = &mut reds[edge % outputs];
        let state = match reds.iter().find(|&&(red, _)| test.are_compatible(red, blue)) {
            Some(&(_, state)) => state,
            None if folder.automaton.len() == first_order.most_states() => return Ok(None),
            None => {
                let state = folder.promote(edge % outputs);
                reds.insert(reds.partition_point(|&(red, _)| red < blue), (blue, state));
                state
            }
        };
        folder.automaton.next[edge] = state;
        for node in folder.waiting.remove(&edge).into_iter().flatten() {
            folder.fold(node, state);
        }
    }
    // An output that this tree lacks still needs a state, and an unused edge a target.
    let spare = (0..outputs).map(|output| folder.promote(output)).collect_vec();
    let unused = folder.automaton.next.iter_mut().zip(spare.iter().cycle()).filter(|(next, _)| **next == UNDECIDED);
    unused.for_each(|(next, &spare)| *next = spare);
    Ok(Some(folder.automaton.tidied(&folder.counts)))
}

struct Folder<'a> {
    tree: &'a Tree,
    automaton: Automaton,
    counts: Vec<u32>,
    /// The undecided edges that some sequence takes, each after the tree node that stands for it.
    blue: BinaryHeap<Reverse<(u32, usize)>>,
    waiting: FxHashMap<usize, Vec<u32>>,
    stack: Vec<(u32, u32)>,
}

impl Folder<'_> {
    fn promote(&mut self, output: usize) -> u32 {
        let Automaton { classes, next, letters, .. } = &mut self.automaton;
        classes.push(output);
        next.resize(next.len() + *letters, UNDECIDED);
        self.counts.resize(next.len(), 0);
        classes.len() as u32 - 1
    }

    fn fold(&mut self, node: u32, state: u32) {
        self.stack.push((node, state));
        while let Some((node, state)) = self.stack.pop() {
            for child in self.tree.children(node) {
                let edge = state as usize * self.automaton.letters + self.tree.node(child).letter as usize;
                if self.counts[edge] == 0 {
                    self.blue.push(Reverse((child, edge)));
                }
                self.counts[edge] += self.tree.node(child).count;
                match self.automaton.next[edge] {
                    UNDECIDED => self.waiting.entry(edge).or_default().push(child),
                    target => self.stack.push((child, target)),
                }
            }
        }
    }
}

/// The paper's compatibility test.
struct Hoeffding<'a> {
    tree: &'a Tree,
    outputs: u32,
    /// √(½ ln(2/ε))
    factor: f64,
    pairs: Vec<(u32, u32)>,
}

impl Hoeffding<'_> {
    fn are_compatible(&mut self, red: u32, blue: u32) -> bool {
        let (tree, outputs, factor) = (self.tree, self.outputs, self.factor);
        let bound = |a: u32, b: u32| (f64::from(a).sqrt().recip() + f64::from(b).sqrt().recip()) * factor;
        let (letter, count) = (|node| tree.node(node).letter, |node| tree.node(node).count);
        self.pairs.clear();
        self.pairs.push((red, blue));
        while let Some((red, blue)) = self.pairs.pop() {
            // Frequencies differ by 1 at most, and counts only fall from here on.
            if bound(count(red), count(blue)) > 1.0 {
                continue;
            }
            let (mut reds, mut blues) = (tree.children(red), tree.children(blue));
            while !reds.is_empty() && !blues.is_empty() {
                let input = letter(reds.start).min(letter(blues.start)) / outputs;
                let [red_row, blue_row] = [&mut reds, &mut blues].map(|children| {
                    let length = children.clone().take_while(|&child| letter(child) / outputs == input).count() as u32;
                    children.start += length;
                    children.start - length..children.start
                });
                let [red_size, blue_size] = [&red_row, &blue_row].map(|row| row.clone().map(count).sum::<u32>());
                if red_size == 0 || blue_size == 0 {
                    continue;
                }
                let share =
                    |child: Option<u32>, size: u32| child.map_or(0.0, |it| f64::from(count(it)) / f64::from(size));
                for pair in red_row.merge_join_by(blue_row, |&a, &b| letter(a).cmp(&letter(b))) {
                    if let EitherOrBoth::Both(a, b) = pair {
                        self.pairs.push((a, b));
                    }
                    let (a, b) = pair.left_and_right();
                    if (share(a, red_size) - share(b, blue_size)).abs() >= bound(red_size, blue_size) {
                        return false;
                    }
                }
            }
        }
        true
    }
}
