//! Sets of tuples, as decision diagrams that share their parts. They hold sets of states, and of rows.
//!
//! A set also lays out a vector: its tuples in lexicographic order. The tuples with one prefix are then contiguous, and
//! two parts that are the same set have the same id, so they can be combined as plain runs of memory.
//!
//! Operations recurse as deep as a tuple is long, which [`limits::EXACT_NODES`](crate::limits::EXACT_NODES) caps.

use indexmap::IndexSet;
use itertools::{EitherOrBoth, Itertools};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A set of tuples of one length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Shape(u32);

impl Shape {
    pub const EMPTY: Self = Self(0);
    /// The set of the tuple of length 0.
    pub const POINT: Self = Self(1);
}

/// The tuples of a set that start with `label`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Branch {
    pub label: u32,
    pub rest: Shape,
    /// The tuples before these.
    pub offset: usize,
}

#[derive(Default)]
pub(super) struct Shapes {
    nodes: IndexSet<Box<[Branch]>, FxBuildHasher>,
    sizes: Vec<usize>,
    unions: FxHashMap<(Shape, Shape), Shape>,
    branches: usize,
}

/// Tuples of one length, stored flat.
#[derive(Clone, Default)]
pub(super) struct Tuples {
    pub length: usize,
    pub count: usize,
    pub items: Vec<u32>,
}

impl Tuples {
    pub fn new(length: usize) -> Self {
        Self { length, ..Self::default() }
    }

    pub fn push(&mut self, tuple: &[u32]) {
        self.items.extend(tuple);
        self.count += 1;
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u32] {
        &self.items[index * self.length..][..self.length]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        (0..self.count).map(|index| self.get(index))
    }
}

impl Shapes {
    pub fn bytes(&self) -> usize {
        16 * self.branches + 64 * self.nodes.len() + 24 * self.unions.len()
    }

    /// The number of tuples, or `usize::MAX` if there are more.
    #[inline]
    pub fn size(&self, shape: Shape) -> usize {
        shape.0.checked_sub(2).map_or(shape.0 as usize, |node| self.sizes[node as usize])
    }

    /// By rising label.
    #[inline]
    pub fn branches(&self, shape: Shape) -> &[Branch] {
        shape.0.checked_sub(2).map_or(&[], |node| &self.nodes[node as usize])
    }

    /// The branch with this label, which must exist.
    #[inline]
    pub fn branch(&self, shape: Shape, label: u32) -> Branch {
        let branches = self.branches(shape);
        branches[branches.partition_point(|branch| branch.label < label)]
    }

    /// The set with these branches, which rise by label and are not empty.
    pub fn node(&mut self, branches: impl IntoIterator<Item = (u32, Shape)>) -> Shape {
        let mut size = 0usize;
        let branch = |(label, rest)| {
            let offset = size;
            size = size.saturating_add(self.size(rest));
            Branch { label, rest, offset }
        };
        let branches: smallvec::SmallVec<Branch, 8> = branches.into_iter().map(branch).collect();
        if branches.is_empty() {
            return Shape::EMPTY;
        }
        let index = self.nodes.get_index_of(&branches[..]).unwrap_or_else(|| {
            self.sizes.push(size);
            self.branches += branches.len();
            self.nodes.insert_full(branches[..].into()).0
        });
        Shape(index as u32 + 2)
    }

    pub fn union(&mut self, a: Shape, b: Shape) -> Shape {
        let (a, b) = (a.min(b), a.max(b));
        if a == Shape::EMPTY || a == b {
            return b;
        }
        if let Some(&known) = self.unions.get(&(a, b)) {
            return known;
        }
        let pairs = self
            .branches(a)
            .iter()
            .copied()
            .merge_join_by(self.branches(b).iter().copied(), |x, y| x.label.cmp(&y.label));
        let merged = pairs.collect_vec().into_iter().map(|pair| match pair {
            EitherOrBoth::Both(x, y) => (x.label, self.union(x.rest, y.rest)),
            EitherOrBoth::Left(only) | EitherOrBoth::Right(only) => (only.label, only.rest),
        });
        let merged = merged.collect_vec();
        let union = self.node(merged);
        self.unions.insert((a, b), union);
        union
    }

    /// The set of `tuples`, and the position in it of each of them.
    pub fn collect(&mut self, tuples: &Tuples) -> (Shape, Vec<u32>) {
        let mut order = (0..tuples.count as u32).collect_vec();
        order.sort_unstable_by_key(|&index| tuples.get(index as usize));
        let mut positions = vec![0; tuples.count];
        for (position, equal) in order.chunk_by(|&a, &b| tuples.get(a as usize) == tuples.get(b as usize)).enumerate() {
            equal.iter().for_each(|&index| positions[index as usize] = position as u32);
        }
        (self.collect_sorted(tuples, &order, 0), positions)
    }

    fn collect_sorted(&mut self, tuples: &Tuples, order: &[u32], depth: usize) -> Shape {
        if depth == tuples.length {
            return if order.is_empty() { Shape::EMPTY } else { Shape::POINT };
        }
        let label = |index: &u32| tuples.get(*index as usize)[depth];
        let groups = order.chunk_by(|a, b| label(a) == label(b));
        let branches: smallvec::SmallVec<_, 8> =
            groups.map(|group| (label(&group[0]), self.collect_sorted(tuples, group, depth + 1))).collect();
        self.node(branches)
    }

    /// The tuples of `shape`, which have this length, in order.
    pub fn list(&self, shape: Shape, length: usize) -> Tuples {
        let count = self.size(shape);
        let mut tuples = Tuples { length, count, items: vec![0; count * length] };
        let mut pending = vec![(shape, 0, 0)];
        while let Some((shape, depth, first)) = pending.pop() {
            for branch in self.branches(shape) {
                let first = first + branch.offset;
                (first..first + self.size(branch.rest)).for_each(|at| tuples.items[at * length + depth] = branch.label);
                pending.push((branch.rest, depth + 1, first));
            }
        }
        tuples
    }

    /// The position in `whole` of each tuple of its subset `part`.
    pub fn positions(&self, part: Shape, whole: Shape) -> Vec<u32> {
        let mut positions = Vec::with_capacity(self.size(part));
        let mut pending = vec![(part, whole, 0)];
        while let Some((part, whole, first)) = pending.pop() {
            if part == whole {
                positions.extend(first as u32..(first + self.size(part)) as u32);
                continue;
            }
            for branch in self.branches(part).iter().rev() {
                let outer = self.branch(whole, branch.label);
                pending.push((branch.rest, outer.rest, first + outer.offset));
            }
        }
        positions
    }
}
