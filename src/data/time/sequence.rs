//! The run, time and line of some rows, in eight bytes a row: what seldom changes is stored only where it does.

use std::ops::Range;

use super::Moment;
use super::clock::{Stamp, Unit};

/// Each position at which a value changes, and the new value.
#[derive(Default)]
pub(super) struct Changes<T>(Vec<(u32, T)>);

impl<T: Copy + PartialEq> Changes<T> {
    /// Gives the positions from `at` on this `value`.
    #[inline(always)]
    fn set(&mut self, at: usize, value: T) {
        if self.0.last().is_none_or(|last| last.1 != value) {
            self.0.push((at as u32, value));
        }
    }

    #[inline(always)]
    fn of<V>(items: &[V], value: impl Fn(usize, &V) -> T) -> Self {
        let Some(mut last) = items.first().map(|item| value(0, item)) else { return Self(Vec::new()) };
        let mut changes = vec![(0, last)];
        for (at, item) in items.iter().enumerate() {
            if value(at, item) != last {
                last = value(at, item);
                changes.push((at as u32, last));
            }
        }
        Self(changes)
    }

    pub fn values(&self) -> impl Iterator<Item = T> {
        self.0.iter().map(|change| change.1)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn at(&self, position: usize) -> T {
        self.0[self.0.partition_point(|change| change.0 as usize <= position) - 1].1
    }

    /// The stretches that the changes cut `0..length` into, each with its value.
    pub fn stretches(&self, length: usize) -> impl Iterator<Item = (Range<usize>, T)> {
        let ends = self.0.iter().skip(1).map(|change| change.0 as usize).chain([length]);
        self.0.iter().zip(ends).map(|(&(start, value), end)| (start as usize..end, value))
    }

    /// Replaces each value by what `change` makes of it.
    pub fn map(&mut self, mut change: impl FnMut(T) -> T) {
        self.0.iter_mut().for_each(|(_, value)| *value = change(*value));
        self.0.dedup_by_key(|change| change.1);
    }

    fn each(&self, length: usize) -> impl Iterator<Item = T> {
        self.stretches(length).flat_map(|(range, value)| range.map(move |_| value))
    }
}

/// Pairs of run and time, each with its line.
#[derive(Default)]
pub struct Sequence {
    pub(super) runs: Changes<u32>,
    pub(super) units: Changes<Unit>,
    /// What a position's line exceeds the position by. A lone carriage return ends a row, but no line.
    leads: Changes<i64>,
    /// None, in a table without times.
    pub(super) values: Vec<i64>,
    length: usize,
}

impl Sequence {
    /// So many rows. Either of `runs` and `stamps` is empty if the table has no such column.
    pub fn new(length: usize, runs: &[u32], stamps: &[Stamp], line: impl Fn(usize) -> u64) -> Self {
        let lead = |at| line(at) as i64 - at as i64;
        let is_even = length == 0 || lead(0) == lead(length - 1);
        Self {
            runs: Changes::of(if runs.is_empty() && length > 0 { &[0] } else { runs }, |_, &run| run),
            units: Changes::of(stamps, |_, stamp| stamp.0),
            leads: Changes::of(&vec![(); if is_even { length.min(1) } else { length }], |at, ()| lead(at)),
            values: stamps.iter().map(|stamp| stamp.1).collect(),
            length,
        }
    }

    pub fn len(&self) -> usize {
        self.length
    }

    /// The memory that it takes.
    pub fn size(&self) -> usize {
        size_of_val(&self.values[..]) + 8 * (self.runs.len() + self.units.len() + 2 * self.leads.len())
    }

    /// The stretches of one run.
    pub fn stretches(&self) -> usize {
        self.runs.len()
    }

    #[inline]
    pub(super) fn push(&mut self, (run, (unit, value)): Moment, line: u64) {
        self.runs.set(self.length, run);
        self.units.set(self.length, unit);
        self.leads.set(self.length, line as i64 - self.length as i64);
        self.values.push(value);
        self.length += 1;
    }

    pub fn append(&mut self, later: Self) {
        let before = self.len();
        later.runs.0.into_iter().for_each(|(at, run)| self.runs.set(before + at as usize, run));
        later.units.0.into_iter().for_each(|(at, unit)| self.units.set(before + at as usize, unit));
        later.leads.0.into_iter().for_each(|(at, lead)| self.leads.set(before + at as usize, lead - before as i64));
        self.values.extend(later.values);
        self.length += later.length;
    }

    /// Changes the codes of runs, and of the spellings of times.
    pub fn renumber(&mut self, run: impl Fn(u32) -> u32, spelling: impl Fn(u32) -> u32) {
        self.runs.map(run);
        for (range, _) in self.units.stretches(self.values.len()).filter(|stretch| stretch.1 == Unit::Spelling) {
            self.values[range].iter_mut().for_each(|code| *code = spelling(*code as u32).into());
        }
    }

    /// Each run and time, with its line.
    pub fn iter(&self) -> impl Iterator<Item = (Moment, u64)> {
        let Self { runs, units, leads, values, .. } = self;
        itertools::izip!(0.., runs.each(self.len()), units.each(self.len()), values, leads.each(self.len()))
            .map(|(at, run, unit, &value, lead)| ((run, (unit, value)), (at + lead) as u64))
    }

    /// Drops all but the first `length`.
    pub fn truncate(&mut self, length: usize) {
        self.length = length;
        self.values.truncate(length);
        self.runs.0.retain(|change| (change.0 as usize) < length);
        self.units.0.retain(|change| (change.0 as usize) < length);
    }

    pub fn line(&self, position: usize) -> u64 {
        (self.leads.at(position) + position as i64) as u64
    }
}
