//! A template's training sequences: for each of its nodes and each run, the first output and then a letter for each step.
//!
//! A letter is an input and the output that followed it, numbered `input * outputs + output`. A step at which either is
//! unknown is a gap: it holds a stand-in, which [`super::gaps`] draws. Sequences lie run by run, so any prefix of the
//! steps is a fair sample of the nodes.

use std::ops::Range;

use crate::model::Symbol;

/// A letter with two flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step(u32);

impl Step {
    const FIRST: u32 = 1 << 31;
    const SILENT: u32 = 1 << 30;

    pub fn new(letter: usize, is_first: bool, is_counted: bool) -> Self {
        Self(letter as u32 | if is_first { Self::FIRST } else { 0 } | if is_counted { 0 } else { Self::SILENT })
    }

    /// For the first step of a sequence, this is its output.
    #[inline]
    pub fn letter(self) -> usize {
        (self.0 & (Self::SILENT - 1)) as usize
    }

    #[inline]
    pub fn is_first(self) -> bool {
        self.0 & Self::FIRST != 0
    }

    /// 1 for a step that counts as data; 0 for one that only carries the state along.
    #[inline]
    pub fn weight(self) -> u32 {
        u32::from(self.0 & Self::SILENT == 0)
    }

    pub fn set_letter(&mut self, letter: usize) {
        *self = Self::new(letter, self.is_first(), self.weight() > 0);
    }

    pub fn set_counted(&mut self, counted: bool) {
        *self = Self::new(self.letter(), self.is_first(), counted);
    }
}

/// Consecutive steps that are consecutive rows of one node.
#[derive(Clone, Debug)]
pub struct Segment {
    pub steps: Range<usize>,
    /// The row of the first step's output.
    pub row: usize,
    /// The node's position among the template's.
    pub member: usize,
}

/// A step whose letter is not known.
#[derive(Clone, Debug)]
pub struct Gap {
    pub at: usize,
    /// The inputs that it may have had, with their probabilities.
    pub inputs: Vec<(usize, f64)>,
    pub has_output: bool,
}

/// The training sequences of one template.
#[derive(Clone, Debug, Default)]
pub struct Sequences {
    /// The inputs, each as the `on` of a row.
    pub inputs: Vec<Vec<Symbol>>,
    pub outputs: Vec<Symbol>,
    pub steps: Vec<Step>,
    pub segments: Vec<Segment>,
    pub gaps: Vec<Gap>,
}

/// A step that counts, and follows another.
pub struct Move {
    pub at: usize,
    pub member: usize,
    /// The first row of its run, and the row of its output.
    pub first_row: usize,
    pub row: usize,
}

impl Sequences {
    pub fn moves(&self) -> impl Iterator<Item = Move> {
        let mut first_row = 0;
        let all = self.segments.iter().flat_map(move |&Segment { ref steps, row, member }| {
            if self.steps[steps.start].is_first() {
                first_row = row;
            }
            steps.clone().zip(row..).map(move |(at, row)| Move { at, member, first_row, row })
        });
        all.filter(|it| self.steps[it.at].weight() > 0 && !self.steps[it.at].is_first())
    }
}
