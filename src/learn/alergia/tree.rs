//! The prefix tree of training sequences, with a frequency on each edge.
//!
//! Invariant: nodes are numbered breadth first and by letter, so the children of a node are consecutive and sorted, and
//! the order of the numbers is that of the prefixes: shortest first.
//!
//! Cost: one sort of the sequences' letters in each node; twelve bytes for each node.

use std::collections::VecDeque;
use std::ops::Range;

use crate::learn::sequences::Step;

#[derive(Clone, Copy)]
pub struct Node {
    /// The letter that leads here.
    pub letter: u32,
    /// The sequences that pass through.
    pub count: u32,
    first_child: u32,
}

pub struct Tree {
    /// The root first, and last a sentinel that ends the children of the last node.
    pub nodes: Vec<Node>,
}

impl Tree {
    pub fn new(steps: &[Step]) -> Self {
        const ENDED: u32 = u32::MAX;
        // Each sequence as its next letter and that letter's position. Those that share a node lie together.
        let mut cursors: Vec<_> =
            (0..steps.len()).filter(|&at| steps[at].is_first()).map(|at| (0, at as u32)).collect();
        let mut nodes = vec![Node { letter: 0, count: cursors.len() as u32, first_child: 0 }];
        let (mut waiting, mut parent) = (VecDeque::from([0]), 0);
        while let Some(mut start) = waiting.pop_front() {
            nodes[parent].first_child = nodes.len() as u32;
            let passing = &mut cursors[start..start + nodes[parent].count as usize];
            for (letter, at) in passing.iter_mut() {
                let step = steps.get(*at as usize).filter(|step| parent == 0 || !step.is_first());
                (*letter, *at) = (step.map_or(ENDED, |step| step.letter() as u32), *at + 1);
            }
            passing.sort_unstable_by_key(|cursor| cursor.0);
            for child in passing.chunk_by(|a, b| a.0 == b.0).filter(|child| child[0].0 != ENDED) {
                nodes.push(Node { letter: child[0].0, count: child.len() as u32, first_child: 0 });
                waiting.push_back(start);
                start += child.len();
            }
            parent += 1;
        }
        nodes.push(Node { letter: 0, count: 0, first_child: nodes.len() as u32 });
        Self { nodes }
    }

    #[inline]
    pub fn children(&self, node: u32) -> Range<u32> {
        self.nodes[node as usize].first_child..self.nodes[node as usize + 1].first_child
    }

    #[inline]
    pub fn node(&self, node: u32) -> Node {
        self.nodes[node as usize]
    }
}
