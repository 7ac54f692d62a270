//! Estimates many related rows at once, each borrowing from the others as much as the data says that it should.
//!
//! Rows are refined from coarse to fine. A stage groups them, say by state; finds what each group's counts say about it
//! under a Dirichlet prior centred on what the rows predict so far; and tilts the group's rows to match. The prior's
//! strength is the one with the best marginal likelihood over all groups, so a stage that explains nothing does nothing.
//!
//! Cost: a few passes over the rows for each stage.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::evidence::ln_rising;
use super::rows::normalise;

/// Strengths are 2^level / 16, up to this level, which stands for infinity.
const RIGID: usize = 19;

/// One way to group rows, and the strength of its prior.
#[derive(Clone, Debug)]
pub struct Stage {
    /// The group of each row; rows without one are left as they are.
    groups: Vec<Option<u32>>,
    count: usize,
    level: usize,
    is_fixed: bool,
}

impl Stage {
    /// Groups rows by their keys.
    pub fn new<K: Eq + std::hash::Hash>(keys: impl Iterator<Item = Option<K>>) -> Self {
        let mut numbers = FxHashMap::default();
        let mut number = |key| {
            let next = numbers.len() as u32;
            *numbers.entry(key).or_insert(next)
        };
        Self { groups: keys.map(|key| key.map(&mut number)).collect(), count: numbers.len(), level: 8, is_fixed: false }
    }

    /// The same stage for `times` tables in a row. With `apart`, each has groups of its own.
    pub fn repeated(self, times: usize, apart: bool) -> Self {
        let stride = if apart { self.count } else { 0 };
        let copy = |time: usize| self.groups.iter().map(move |group| group.map(|it| it + (time * stride) as u32));
        Self { groups: (0..times).flat_map(copy).collect(), count: self.count + (times - 1) * stride, ..self }
    }

    /// The same stage with a prior that is worth two observations, whatever the data says.
    pub fn weak(self) -> Self {
        Self { level: 5, is_fixed: true, ..self }
    }

    /// Refines `rows`, which like `counts` have `outputs` entries each.
    ///
    /// Returns the Occam factor: by how much the fit to these counts overstates what was learned.
    pub fn refine(&mut self, rows: &mut [f64], counts: &[f64], outputs: usize) -> f64 {
        let sizes = counts.chunks_exact(outputs).map(|row| row.iter().sum::<f64>()).collect_vec();
        let seen = self.sum(counts, outputs, |_| 1.0);
        let mut expected = self.sum(rows, outputs, |row| sizes[row]);
        let evidence = self.choose_level(&seen, &expected, outputs);
        if self.level == RIGID {
            return 0.0;
        }
        let (strength, mut wanted, mut fit) = (strength(self.level), expected.clone(), 0.0);
        for (wanted, seen) in wanted.chunks_exact_mut(outputs).zip(seen.chunks_exact(outputs)) {
            let size: f64 = seen.iter().sum();
            for (wanted, &seen) in wanted.iter_mut().zip(seen).filter(|(wanted, _)| **wanted > 0.0) {
                let tilt = (seen * size / *wanted + strength) / (size + strength);
                (*wanted, fit) = (*wanted * tilt, fit + if seen > 0.0 { seen * tilt.ln() } else { 0.0 });
            }
        }
        // One tilt falls short where the rows of a group differ.
        for pass in 0..if self.count < self.groups.iter().flatten().count() { 3 } else { 1 } {
            if pass > 0 {
                expected = self.sum(rows, outputs, |row| sizes[row]);
            }
            let tilts = wanted.iter().zip(&expected).map(|(wanted, &now)| if now > 0.0 { wanted / now } else { 1.0 });
            let tilts = tilts.collect_vec();
            for (row, group) in rows.chunks_exact_mut(outputs).zip(&self.groups) {
                let Some(group) = group else { continue };
                row.iter_mut().zip(&tilts[*group as usize * outputs..]).for_each(|(p, tilt)| *p *= tilt);
                normalise(row);
            }
        }
        fit - evidence
    }

    fn sum(&self, rows: &[f64], outputs: usize, weight: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; self.count * outputs];
        for (index, (row, group)) in rows.chunks_exact(outputs).zip(&self.groups).enumerate() {
            let (Some(group), weight) = (group, weight(index)) else { continue };
            sums[*group as usize * outputs..].iter_mut().zip(row).for_each(|(sum, entry)| *sum += weight * entry);
        }
        sums
    }

    /// Climbs from the last level to the best, and returns its log marginal likelihood over that of no refinement.
    fn choose_level(&mut self, seen: &[f64], expected: &[f64], outputs: usize) -> f64 {
        // The size of each group with data; and each output that it shows, as its count and its expected share.
        let (mut sizes, mut shown) = (Vec::new(), Vec::new());
        for (seen, expected) in seen.chunks_exact(outputs).zip(expected.chunks_exact(outputs)) {
            let size: f64 = seen.iter().sum();
            if size > 1e-3 {
                let pairs = seen.iter().zip(expected).filter(|&(&seen, &expected)| seen > 1e-6 && expected > 0.0);
                shown.extend(pairs.map(|(&seen, expected)| (seen, expected / size)));
                sizes.push(size);
            }
        }
        let unrefined: f64 = shown.iter().map(|(seen, p)| seen * p.ln()).sum();
        let evidence = |level: usize| {
            let strength = strength(level);
            shown.iter().map(|&(seen, p)| ln_rising(strength * p, seen)).sum::<f64>()
                - sizes.iter().map(|&size| ln_rising(strength, size)).sum::<f64>()
                - unrefined
        };
        let start = self.level.min(RIGID - 5);
        let mut best = (start, evidence(start));
        if self.is_fixed {
            return best.1;
        }
        for direction in [-1, 1] {
            while let Some(level) = best.0.checked_add_signed(direction).filter(|&level| level < RIGID)
                && let found = evidence(level)
                && found > best.1
            {
                best = (level, found);
            }
            if best.0 != start {
                break;
            }
        }
        self.level = if best.1 > 0.0 { best.0 } else { RIGID };
        best.1.max(0.0)
    }
}

fn strength(level: usize) -> f64 {
    f64::from(1 << level) / 16.0
}
