//! Chooses the order in which a step sums the units out, and where to cut it into two halves.
//!
//! Summing out a unit brings in the current states of its sources, so work grows with the *frontier*: the units that
//! are read by those summed out, but are not yet summed out themselves. The order is searched for small frontiers.

use itertools::Itertools;

use super::possible::Possible;
use super::system::{Unit, rearrange};

/// A product with fewer states is not worth splitting, and with fewer than the second, not worth a search.
const SMALL: [f64; 2] = [100.0, 1500.0];
/// With more units, a search costs more than it is likely to gain.
const SEARCHED: usize = 48;
/// Steps over which the growth of the product is followed.
const LOOKAHEAD: u32 = 48;

/// Reorders `units`, and gives the size of the front half and the boxes of the first steps. Units with choices go to the back.
pub(super) fn arrange(units: &mut Vec<Unit>) -> (usize, Vec<f64>) {
    let (sizes, boxes) = growth(units);
    let reads = units.iter().map(|unit| unit.wires().map(|wire| wire.unit).unique().collect()).collect();
    let layout = Layout { sizes, reads, choosers: units.iter().map(Unit::has_choices).collect() };
    let states = layout.sizes.iter().sum::<f64>().exp();
    let mut order = layout.walk(0);
    if states > SMALL[1] && units.len() <= SEARCHED {
        let walks =
            (0..units.len()).flat_map(|first| [layout.walk(first), layout.walk(first).into_iter().rev().collect()]);
        let best = walks.map(|order| (layout.cost(&order), order)).k_smallest_by(3, |a, b| a.0.total_cmp(&b.0));
        let tries = if states > 1e6 { 3 } else { usize::from(states > 5e4) };
        let improved = best.enumerate().map(|(rank, it)| if rank < tries { layout.improve(it) } else { it });
        order = improved.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(order, |best| best.1);
    }
    order.sort_by_key(|&unit| layout.choosers[unit]);
    rearrange(units, &order);
    let cut = layout.cut(&order);
    let fronts = order[..cut].iter().map(|&unit| layout.sizes[unit]).sum::<f64>().exp();
    (if states < SMALL[0] || fronts < 4.0 || states < 2.0 * fronts { 0 } else { cut }, boxes)
}

/// The logarithm of the states that each unit can be in, at the step when their product is largest; and that
/// product at each step.
fn growth(units: &[Unit]) -> (Vec<f64>, Vec<f64>) {
    let (mut possible, mut peak) = (Possible::at_start(units), vec![0.0; units.len()]);
    let mut boxes = vec![possible.states.iter().map(|states| states.len() as f64).product()];
    for step in 1..=LOOKAHEAD {
        let changed = possible.advance(false);
        let size =
            |(unit, states): (&Unit, &Vec<u32>)| if step <= unit.last_step { (states.len() as f64).ln() } else { 0.0 };
        let sizes = units.iter().zip(&possible.states).map(size).collect_vec();
        boxes.push(sizes.iter().sum::<f64>().exp());
        if sizes.iter().sum::<f64>() > peak.iter().sum() {
            peak = sizes;
        }
        if !changed {
            break;
        }
    }
    (peak, boxes)
}

struct Layout {
    sizes: Vec<f64>,
    reads: Vec<Vec<usize>>,
    choosers: Vec<bool>,
}

impl Layout {
    /// Breadth first along the sources, from `first` and then from whatever is left.
    fn walk(&self, first: usize) -> Vec<usize> {
        let count = self.sizes.len();
        let (mut order, mut placed, mut next) = (Vec::with_capacity(count), vec![false; count], 0);
        for root in (first..count).chain(0..first) {
            order.extend((!std::mem::replace(&mut placed[root], true)).then_some(root));
            while let Some(&unit) = order.get(next) {
                order.extend(self.reads[unit].iter().filter(|&&source| !std::mem::replace(&mut placed[source], true)));
                next += 1;
            }
        }
        order
    }

    /// The cut that halves the product most evenly, before any unit with choices.
    fn cut(&self, order: &[usize]) -> usize {
        let mut excess = self.sizes.iter().sum::<f64>() / 2.0;
        let fits = |&&unit: &&usize| {
            excess -= self.sizes[unit];
            !self.choosers[unit] && excess + self.sizes[unit] / 2.0 >= -1e-9
        };
        order.iter().take_while(fits).count()
    }

    /// The work of a step in this order, for each state of the product.
    fn cost(&self, order: &[usize]) -> f64 {
        let cut = self.cut(order);
        // Sets of units are bit masks. A reader seldom tells more than two kinds of state apart.
        let varied = (0..order.len()).filter(|&unit| self.sizes[unit] > 0.0).fold(0u64, |set, unit| set | 1 << unit);
        let span = |set: u64| (1u64 << (set & varied).count_ones()) as f64;
        let sources = |unit: usize| self.reads[unit].iter().fold(0u64, |set, source| set | 1 << source);
        let (mut done, mut read, mut cost) = (0u64, 0u64, 0.0);
        for (at, &unit) in order.iter().enumerate() {
            if at == cut {
                let read_by_back = order[cut..].iter().fold(0, |set, &unit| set | sources(unit));
                cost += span(read & !done) * (2.0 + span(read_by_back & done) / 8.0);
            }
            (done, read) = (done | 1 << unit, read | sources(unit));
            cost += span(read & !done) * if self.choosers[unit] && at + 1 < order.len() { 4.0 } else { 1.0 };
        }
        cost
    }

    /// Moves single units while that lowers the cost.
    fn improve(&self, (mut cost, mut order): (f64, Vec<usize>)) -> (f64, Vec<usize>) {
        loop {
            let before = cost;
            for (from, to) in (0..order.len()).cartesian_product(0..order.len()) {
                let mut moved = order.clone();
                let unit = moved.remove(from);
                moved.insert(to, unit);
                let moved_cost = self.cost(&moved);
                if moved_cost < cost {
                    (cost, order) = (moved_cost, moved);
                }
            }
            if cost == before {
                return (cost, order);
            }
        }
    }
}
