//! Ways out of a local optimum: memory that no single split can start, because it only pays several steps later.
//!
//! A monitor is a tiny automaton that watches for an event, one output or one input. The product of the current
//! automaton with a monitor knows, say, whether the event has ever occurred; the search then merges back what is idle.
//!
//! Cost: one pass over a sample of the steps, and a few over the edges, for each monitor.

use indexmap::IndexSet;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::score::{Census, Scorer};
use crate::learn::automaton::{Automaton, ROOT};
use crate::learn::rows::pooled;
use crate::learn::sequences::Step;

/// The steps by which monitors are judged.
const SAMPLE: usize = 1 << 17;
/// The commonest inputs, and outputs, that are watched.
const EVENTS: usize = 16;
/// Judging a monitor takes passes over all edges. So with many letters fewer events are watched: this over the letters.
const EVENT_LETTERS: usize = 4096;
/// With more edges than this, the sample is spread too thinly over them to judge any.
const MOST_EDGES: usize = 16 * SAMPLE;

/// What a monitor remembers of its event.
#[derive(Clone, Copy)]
enum Memory {
    /// How often it has occurred, up to this many times.
    Count(u8),
    /// How often it has occurred, modulo this.
    Cycle(u8),
    /// For how many steps it has not occurred, up to this many.
    Absence(u8),
    /// At which of this many last steps it occurred.
    Window(u8),
}

impl Memory {
    const ALL: [Self; 7] = [
        Self::Count(1),
        Self::Count(4),
        Self::Cycle(2),
        Self::Cycle(3),
        Self::Absence(12),
        Self::Window(3),
        Self::Cycle(5),
    ];

    fn values(self) -> u8 {
        match self {
            Self::Count(most) | Self::Absence(most) => most + 1,
            Self::Cycle(length) => length,
            Self::Window(steps) => 1 << steps,
        }
    }

    fn after(self, value: u8, occurs: bool) -> u8 {
        match self {
            Self::Count(most) => (value + u8::from(occurs)).min(most),
            Self::Cycle(length) => (value + u8::from(occurs)) % length,
            Self::Absence(_) if occurs => 0,
            Self::Absence(most) => (value + 1).min(most),
            Self::Window(_) => (value << 1 | u8::from(occurs)) % self.values(),
        }
    }
}

/// For each value and letter, the next value; and the value after each first output.
pub struct Monitor {
    next: Vec<u8>,
    first: Vec<u8>,
    /// Whether two different values stay different, whatever follows.
    pub is_cyclic: bool,
}

impl Monitor {
    fn new(automaton: &Automaton, values: u8, after: impl Fn(u8, Option<usize>, usize) -> u8) -> Self {
        let outputs = automaton.outputs;
        let pairs = (0..values).cartesian_product(0..automaton.letters);
        Self {
            next: pairs.map(|(value, letter)| after(value, Some(letter / outputs), letter % outputs)).collect(),
            first: (0..automaton.letters).map(|letter| after(0, None, letter % outputs)).collect(),
            is_cyclic: false,
        }
    }

    #[inline]
    fn after(&self, state: usize, value: usize, letter: usize) -> usize {
        usize::from(if state == ROOT { self.first[letter] } else { self.next[value * self.first.len() + letter] })
    }

    /// The evidence that the states gain which are better off knowing the monitor's value, less the price of their copies.
    fn promise(&self, scorer: &Scorer, census: &Census, automaton: &Automaton, sample: &[(usize, Step)]) -> f64 {
        let letters = automaton.letters;
        let (values, mut value) = (self.next.len() / letters, 0);
        let mut counts = vec![0; automaton.len() * self.next.len()];
        for &(state, step) in sample {
            counts[(state * values + value) * letters + step.letter()] += step.weight();
            value = self.after(state, value, step.letter());
        }
        let gain = |(&class, counts): (&usize, &[u32])| {
            let parts = counts.chunks_exact(letters).filter(|part| part.iter().any(|&count| count > 0));
            if parts.clone().nth(1).is_none() {
                return 0.0;
            }
            let (whole, evidence) = (pooled(counts, letters), |counts: &[u32]| scorer.evidence(class, counts));
            // Either every value is told apart, or one from all the others.
            let (price, mut apart, mut best) = (census.price(class), 0.0, f64::NEG_INFINITY);
            for part in parts {
                let (own, rest) = (evidence(part), whole.iter().zip(part).map(|(all, part)| all - part).collect_vec());
                (apart, best) = (apart + own - price, best.max(own + evidence(&rest) - price));
            }
            (best.max(apart + price) - evidence(&whole)).max(0.0)
        };
        automaton.classes.iter().zip(counts.chunks_exact(self.next.len())).skip(1).map(gain).sum()
    }

    /// The part of the product with `automaton` that can be reached; `None` if it has over `most` states.
    pub fn product(&self, automaton: &Automaton, most: usize) -> Option<Automaton> {
        let mut pairs: IndexSet<_, FxBuildHasher> = [(ROOT, 0)].into_iter().collect();
        let mut next = Vec::new();
        while let Some(&(state, value)) = pairs.get_index(next.len() / automaton.letters) {
            for (letter, &target) in automaton.of(state, &automaton.next).iter().enumerate() {
                next.push(pairs.insert_full((target as usize, self.after(state, value, letter))).0 as u32);
            }
            if pairs.len() > most {
                return None;
            }
        }
        let classes = pairs.iter().map(|&(state, _)| automaton.classes[state]).collect();
        Some(Automaton { classes, next, ..*automaton })
    }
}

/// The monitors whose values say something about the next step that the states do not, best first, each after
/// what it promises for each step.
pub fn promising(steps: &[Step], scorer: &Scorer, automaton: &Automaton) -> Vec<(f64, Monitor)> {
    if automaton.next.len() > MOST_EDGES {
        return Vec::new();
    }
    let steps = &steps[..steps.len().min(SAMPLE)];
    let sample = automaton.walk(steps).zip(steps.iter().copied()).collect_vec();
    let (outputs, counts) = (automaton.outputs, automaton.count(steps));
    let (by_letter, (_, census)) = (pooled(&counts, automaton.letters), scorer.shares(automaton, &counts));
    let events = (EVENT_LETTERS / automaton.letters).clamp(2, EVENTS);
    let commonest = |counts: Vec<u32>| {
        let ranked = (0..counts.len()).sorted_by_key(|&at| std::cmp::Reverse(counts[at]));
        ranked.take(if counts.len() > 1 { events } else { 0 }).collect_vec()
    };
    let watched = commonest(pooled(&by_letter, outputs).to_vec());
    let inputs = commonest(by_letter.chunks_exact(outputs).map(|row| row.iter().sum()).collect());
    let mut monitors = Vec::new();
    for memory in Memory::ALL {
        let watch = |occurs: &dyn Fn(Option<usize>, usize) -> bool| {
            let after = |value, input, output| memory.after(value, occurs(input, output));
            Monitor { is_cyclic: matches!(memory, Memory::Cycle(_)), ..Monitor::new(automaton, memory.values(), after) }
        };
        monitors.extend(watched.iter().map(|&event| watch(&|_, output| output == event)));
        monitors.extend(inputs.iter().take(events / 2).map(|&event| watch(&|input, _| input == Some(event))));
    }
    // Latches: which of two outputs, or of two inputs, came last.
    let latch = |value, event, [set, clear]: [usize; 2]| {
        if event == Some(set) { 1 } else { value * u8::from(event != Some(clear)) }
    };
    for pair in watched.iter().take(events / 2).copied().array_combinations().filter(|_| outputs > 2) {
        monitors.push(Monitor::new(automaton, 2, |value, _, output| latch(value, Some(output), pair)));
    }
    for pair in inputs.iter().take(events / 4).copied().array_combinations().filter(|_| inputs.len() > 2) {
        monitors.push(Monitor::new(automaton, 2, |value, input, _| latch(value, input, pair)));
    }
    let promises: Vec<f64> =
        monitors.par_iter().map(|monitor| monitor.promise(scorer, &census, automaton, &sample)).collect();
    let worthy = promises.into_iter().zip(monitors).filter(|&(promise, _)| promise > 3.0);
    worthy.sorted_by(|a, b| b.0.total_cmp(&a.0)).map(|(promise, it)| (promise / steps.len() as f64, it)).collect()
}
