//! The states that the product can be in at one step, and how a vector of their values is laid out.
//!
//! A state is a pair of a front and a back state, and only the halves are ever listed. Given the messages that the halves
//! send each other, they move independently, so the pairs fall into *blocks*: all fronts of one list with all backs of
//! another. Values form a matrix, in tiles of eight fronts with one message. An entry outside every block holds junk,
//! which no entry inside one ever reads.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::budget::Resources;
use super::half::{BACK, FRONT, Half};
use super::letters::Letters;
use super::minimise::number;
use super::shapes::{Shape, Shapes, Tuples};
use super::system::System;
use super::vector::{LANES, Line, Vector};
use crate::error::Result;
use crate::logic::Monitor;

/// All pairs of some fronts and some backs.
pub(super) type Rectangle = [Shape; 2];

/// From this many lines on, a pass over a vector is worth threads.
pub(super) const PARALLEL_LINES: usize = 1 << 15;

/// States whose fronts all send one message, and whose backs all send one.
pub(super) struct Block {
    /// The positions of its fronts and of its backs, rising.
    pub members: [Vec<u32>; 2],
    /// The number of each half's message.
    pub messages: [u32; 2],
}

pub(super) struct Layer<'a> {
    pub halves: [Half<'a>; 2],
    pub shapes: [Shape; 2],
    pub states: [Tuples; 2],
    pub letters: Letters,
    pub blocks: Vec<Block>,
    /// The lane of each front.
    pub lanes: Vec<u32>,
    /// The kind of the front in each lane of each tile; empty if the system is not split.
    tiles: Vec<[u32; LANES]>,
    /// The entries for each front. It is odd, so that tiles do not compete for the same cache sets.
    pub stride: usize,
}

/// Where the values of the states with one letter come from.
#[derive(Clone, Copy)]
pub(super) enum Pick<'v> {
    Constant(f64),
    From(&'v Vector),
    /// They are in place already.
    Keep,
}

impl<'a> Layer<'a> {
    /// The layer at `step` that covers `rectangles`. With `cut` 0 the system is not split.
    pub fn new(
        system: &'a System,
        (cut, step): (usize, u32),
        rectangles: &[Rectangle],
        store: &mut Shapes,
        monitor: &mut Monitor,
        resources: Resources,
    ) -> Result<Self> {
        let halves = Half::both(system, cut, step);
        let shapes = Self::bounds(rectangles, store);
        let states = [FRONT, BACK].map(|half| store.list(shapes[half], halves[half].units.len()));
        let letters = Letters::new(system, &halves, &states, step, monitor, resources)?;
        let messages = [FRONT, BACK].map(|half| number(states[half].iter().map(|it| halves[half].message(it))));
        let blocks = blocks(rectangles, shapes, &messages, store, resources)?;

        // Fronts that are in the same blocks, and of one kind, share tiles: a tile is then used whole or not at all.
        let mut company = vec![0u64; states[FRONT].count];
        for (block, mark) in blocks.iter().zip(1u64..) {
            let mark = mark.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(mark as u32 % 61);
            block.members[FRONT].iter().for_each(|&front| company[front as usize] ^= mark);
        }
        let kinds = &letters.kinds[FRONT];
        let order = (0..kinds.len()).sorted_by_key(|&it| (messages[FRONT][it], company[it], kinds[it])).collect_vec();
        let (mut lanes, mut tiles) = (vec![0; kinds.len()], Vec::new());
        let groups = order.chunk_by(|&a, &b| messages[FRONT][a] == messages[FRONT][b]).filter(|_| cut > 0);
        for fronts in groups.flat_map(|group| group.chunks(LANES)) {
            fronts.iter().zip(LANES * tiles.len()..).for_each(|(&front, lane)| lanes[front] = lane as u32);
            tiles.push(std::array::from_fn(|lane| kinds[fronts[lane.min(fronts.len() - 1)]]));
        }
        let stride = states[BACK].count | 1;
        Ok(Self { halves, shapes, states, letters, blocks, lanes, tiles, stride })
    }

    /// All fronts and all backs of `rectangles`.
    pub fn bounds(rectangles: &[Rectangle], store: &mut Shapes) -> [Shape; 2] {
        [FRONT, BACK].map(|half| rectangles.iter().fold(Shape::EMPTY, |all, it| store.union(all, it[half])))
    }

    pub fn is_split(&self) -> bool {
        !self.tiles.is_empty()
    }

    /// The length of a vector.
    pub fn lines(&self) -> usize {
        if self.is_split() { self.tiles.len() * self.stride } else { self.stride.div_ceil(LANES) }
    }

    pub fn bytes(&self) -> usize {
        let lists = self.states.iter().map(|it| it.items.len() + 2 * it.count);
        let members = self.blocks.iter().flat_map(|block| &block.members).map(|members| members.len() + 8);
        4 * lists.chain(members).sum::<usize>() + 600 + 200 * self.halves.iter().map(|it| it.units.len()).sum::<usize>()
    }

    /// Where a vector's numbers hold the state with these halves.
    #[inline]
    pub fn index(&self, front: usize, back: usize) -> usize {
        let lane = self.lanes[front] as usize;
        if self.is_split() { (lane / LANES * self.stride + back) * LANES + lane % LANES } else { back }
    }

    /// Fills `values` with each state's value under the pick for its letter.
    pub fn select(&self, picks: &[Pick], values: &mut Vector) {
        let value = |pick: Pick, index: usize, old: f64| match pick {
            Pick::Constant(value) => value,
            Pick::From(source) => source.numbers()[index],
            Pick::Keep => old,
        };
        if picks.iter().all(|pick| matches!(pick, Pick::Keep)) {
            return;
        }
        let back_kinds = &self.letters.kinds[BACK];
        if !self.is_split() {
            for (index, (entry, &kind)) in values.numbers_mut().iter_mut().zip(back_kinds).enumerate() {
                *entry = value(picks[self.letters.of_kinds(0, kind)], index, *entry);
            }
            return;
        }
        let fill = |(tile, lines): (usize, &mut [Line])| {
            let letters = |back| self.tiles[tile].map(|front| self.letters.of_kinds(front, back));
            let plans: SmallVec<_, 16> =
                (0..self.letters.back_kinds as u32).map(|it| LinePlan::new(letters(it), picks)).collect();
            for (at, (line, &kind)) in (tile * self.stride..).zip(lines.iter_mut().zip(back_kinds)) {
                match plans[kind as usize] {
                    LinePlan::Keep => {}
                    LinePlan::Constants(constants) => *line = constants,
                    LinePlan::Copy(source) => *line = source[at],
                    LinePlan::Mixed(letters) => {
                        line.0 =
                            std::array::from_fn(|lane| value(picks[letters[lane]], at * LANES + lane, line.0[lane]));
                    }
                }
            }
        };
        if values.len() < PARALLEL_LINES {
            values.chunks_mut(self.stride).enumerate().for_each(fill);
        } else {
            values.par_chunks_mut(self.stride).enumerate().for_each(fill);
        }
    }
}

/// How to fill the lines whose lanes have some letters.
#[derive(Clone, Copy)]
enum LinePlan<'v> {
    Keep,
    Constants(Line),
    Copy(&'v [Line]),
    Mixed([usize; LANES]),
}

impl<'v> LinePlan<'v> {
    fn new(letters: [usize; LANES], picks: &[Pick<'v>]) -> Self {
        let lanes = letters.map(|letter| picks[letter]);
        let constants = lanes.map(|pick| if let Pick::Constant(value) = pick { value } else { f64::NAN });
        match lanes[0] {
            _ if !constants.iter().any(|value| value.is_nan()) => Self::Constants(Line(constants)),
            _ if lanes.iter().all(|pick| matches!(pick, Pick::Keep)) => Self::Keep,
            Pick::From(first)
                if lanes.iter().all(|it| matches!(it, Pick::From(other) if std::ptr::eq(first, *other))) =>
            {
                Self::Copy(first)
            }
            _ => Self::Mixed(letters),
        }
    }
}

/// For each pair of messages, the smallest block that covers the states of `rectangles` that send them.
fn blocks(
    rectangles: &[Rectangle],
    shapes: [Shape; 2],
    messages: &[Vec<u32>; 2],
    store: &mut Shapes,
    resources: Resources,
) -> Result<Vec<Block>> {
    // For each half and each message of the other half: the states of this half that occur with it.
    let mut partners = [FxHashMap::<u32, Shape>::default(), FxHashMap::default()];
    let mut sent = FxHashMap::<(usize, Shape), Vec<u32>>::default();
    let mut pairs = rustc_hash::FxHashSet::default();
    for rectangle in rectangles {
        let sends = [FRONT, BACK].map(|half| {
            let states = || store.positions(rectangle[half], shapes[half]).into_iter();
            let sends = || states().map(|state| messages[half][state as usize]).sorted_unstable().dedup().collect();
            sent.entry((half, rectangle[half])).or_insert_with(sends).clone()
        });
        let count = sends[FRONT].len() as f64 * sends[BACK].len() as f64;
        resources.spend(10.0 * count + 200.0 * (sends[FRONT].len() + sends[BACK].len()) as f64)?;
        resources.afford(1000.0 * count.max(pairs.len() as f64))?;
        pairs.extend(sends[FRONT].iter().cartesian_product(&sends[BACK]).map(|(&front, &back)| [front, back]));
        for (half, other) in [(FRONT, BACK), (BACK, FRONT)] {
            for &message in &sends[other] {
                let known = partners[half].entry(message).or_insert(Shape::EMPTY);
                *known = store.union(*known, rectangle[half]);
            }
        }
    }
    let mut members = [FxHashMap::<[u32; 2], Vec<u32>>::default(), FxHashMap::default()];
    for half in [FRONT, BACK] {
        let listed = partners[half].values().map(|&states| store.size(states) as f64).sum::<f64>();
        resources.spend(10.0 * listed)?;
        resources.afford(8.0 * listed)?;
        for (&heard, &states) in &partners[half] {
            for state in store.positions(states, shapes[half]) {
                let mut pair = [heard; 2];
                pair[half] = messages[half][state as usize];
                members[half].entry(pair).or_default().push(state);
            }
        }
    }
    let block = |pair: [u32; 2]| Block {
        members: members.each_mut().map(|it| it.remove(&pair).unwrap_or_default()),
        messages: pair,
    };
    Ok(pairs.into_iter().sorted_by_key(|pair| (pair[BACK], pair[FRONT])).map(block).collect())
}
