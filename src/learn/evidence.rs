//! Marginal likelihoods of counts: how well a row explains its data once its unknown probabilities are paid for.

use std::cell::Cell;
use std::sync::LazyLock;

use super::rows::pooled;

/// ln Γ(x) for x ≥ 8, by Stirling's series, to about ten digits.
#[inline]
fn stirling(x: f64) -> f64 {
    let (inverse, square) = (x.recip(), (x * x).recip());
    let series = (1.0 / 12.0 - square * (1.0 / 360.0 - square * (1.0 / 1260.0 - square * (1.0 / 1680.0)))) * inverse;
    (x - 0.5) * x.ln() - x + 0.918_938_533_204_672_7 + series
}

/// ln Γ(x + n) - ln Γ(x) for x > 0: for a whole n, the log of x (x + 1) … (x + n - 1).
pub fn ln_rising(mut x: f64, n: f64) -> f64 {
    let whole = n as u8;
    if whole <= 16 && f64::from(whole) == n {
        return (0..whole).map(|step| x + f64::from(step)).product::<f64>().ln();
    }
    let (mut below, mut above) = (1.0, 1.0);
    while x < 8.0 {
        (below, above, x) = (below * x, above * (x + n), x + 1.0);
    }
    stirling(x + n) - stirling(x) + if below == above { 0.0 } else { (below / above).ln() }
}

static LN_FACTORIALS: LazyLock<[f64; 2048]> = LazyLock::new(|| std::array::from_fn(|n| ln_rising(1.0, n as f64)));

/// ln n!
#[inline]
pub fn ln_factorial(n: u32) -> f64 {
    LN_FACTORIALS.get(n as usize).copied().unwrap_or_else(|| stirling(f64::from(n) + 1.0))
}

/// The log marginal likelihood of one row under Friedman and Singer's sparse prior.
///
/// The row's support has any size up to `possible`, each equally likely; on its support the row is uniform at random.
/// So a row pays for the outputs that it uses, and little for those that it never shows.
#[inline]
pub fn row(counts: &[u32], possible: u32) -> f64 {
    const SLOT_BITS: u32 = 12;
    thread_local! {
        // A search meets the same few shapes of rows millions of times.
        static RECENT: [Cell<(u64, f64)>; 1 << SLOT_BITS] = const { [const { Cell::new((0, 0.0)) }; _] };
    }
    let (size, shown) =
        counts.iter().fold((0, 0), |(size, shown), &count| (size + count, shown + u32::from(count > 0)));
    if size == 0 {
        return 0.0;
    }
    let key = u64::from(size) << 32 | u64::from(shown) << 16 | u64::from(possible);
    let shape = RECENT.with(|recent| {
        let slot = &recent[(key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize];
        if slot.get().0 != key {
            slot.set((key, shape(size, shown, possible)));
        }
        slot.get().1
    });
    shape + counts.iter().map(|&count| ln_factorial(count)).sum::<f64>()
}

/// The part of a row's evidence that depends only on its size, and on how many outputs it shows.
#[inline(never)]
fn shape(size: u32, shown: u32, possible: u32) -> f64 {
    // Each larger support adds a term, here relative to that of the smallest.
    let (mut term, mut sum, mut scale) = (1.0, 1.0, 0.0);
    for support in shown..possible {
        term *=
            f64::from(support + 1) * f64::from(support) / (f64::from(support + 1 - shown) * f64::from(size + support));
        sum += term;
        if term < sum * 1e-6 {
            break;
        }
        if sum > 1e200 {
            (term, sum, scale) = (term / sum, 1.0, scale + sum.ln());
        }
    }
    let subsets = ln_factorial(possible) - ln_factorial(shown) - ln_factorial(possible - shown);
    ln_factorial(shown - 1) - ln_factorial(size + shown - 1) - subsets + (sum / f64::from(possible)).ln() + scale
}

/// The same for rows of `outputs` entries that are independent of each other.
#[inline]
pub fn separate(counts: &[u32], outputs: usize, possible: u32) -> f64 {
    counts.chunks_exact(outputs).map(|counts| row(counts, possible)).sum()
}

/// The same for rows that are all one distribution.
#[inline]
pub fn together(counts: &[u32], outputs: usize, possible: u32) -> f64 {
    row(&pooled(counts, outputs), possible)
}

/// The Occam factor of a tilt, a factor for each output that is fitted to the counts `pool`.
///
/// It is found by Laplace's method: each output but the commonest is measured by its own count.
pub fn tilt_cost(pool: &[u32]) -> f64 {
    let cost = |&count: &u32| if count == 0 { 1.0 } else { 0.5 * f64::from(count + 1).ln() + 0.7 };
    pool.iter().map(cost).sum::<f64>() - pool.iter().max().map_or(0.0, cost)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn the_gamma_function_matches_closed_forms() {
        assert!((ln_rising(0.5, 0.5) + std::f64::consts::PI.sqrt().ln()).abs() < 1e-9);
        for n in [0, 1, 5, 17, 3000] {
            assert!((ln_factorial(n) - (1..=n).map(|k| f64::from(k).ln()).sum::<f64>()).abs() < 1e-8);
        }
    }

    #[test]
    fn a_thin_row_of_thousands_of_outputs_is_about_as_likely_as_a_uniform_one() {
        let log = row(&[1; 500], 4000);
        assert!((log + 500.0 * 4000f64.ln()).abs() < 50.0, "{log}");
    }

    #[test]
    fn the_likelihoods_of_all_sequences_sum_to_one() {
        let likelihood = |sequence: Vec<usize>| {
            let counts = (0..4).map(|output| sequence.iter().filter(|&&it| it == output).count() as u32).collect_vec();
            row(&counts, 4).exp()
        };
        let sum: f64 = (0..5).map(|_| 0..4).multi_cartesian_product().map(likelihood).sum();
        assert!((sum - 1.0).abs() < 1e-6, "{sum}");
    }
}
