//! Marginal likelihoods of counts: how well a row explains its data once its unknown probabilities are paid for.

use std::sync::LazyLock;

use super::automaton::pooled;

/// ln Γ(x) for x > 0, by Stirling's series, to about ten digits.
pub fn ln_gamma(mut x: f64) -> f64 {
    let mut shift = 1.0;
    while x < 8.0 {
        shift *= x;
        x += 1.0;
    }
    let square = (x * x).recip();
    let series = (1.0 / 12.0 - square * (1.0 / 360.0 - square * (1.0 / 1260.0 - square / 1680.0))) / x;
    let stirling = (x - 0.5) * x.ln() - x + 0.918_938_533_204_672_7 + series;
    if shift == 1.0 { stirling } else { stirling - shift.ln() }
}

/// ln n!
#[inline]
pub fn ln_factorial(n: u32) -> f64 {
    static SMALL: LazyLock<[f64; 2048]> = LazyLock::new(|| std::array::from_fn(|n| ln_gamma(n as f64 + 1.0)));
    SMALL.get(n as usize).copied().unwrap_or_else(|| ln_gamma(f64::from(n) + 1.0))
}

/// The log marginal likelihood of one row under Friedman and Singer's sparse prior.
///
/// The row's support has any size up to `possible`, each equally likely; on its support the row is uniform at random.
/// So a row pays for the outputs that it uses, and little for those that it never shows.
#[inline]
pub fn row(counts: &[u32], possible: u32) -> f64 {
    let (mut size, mut shown, mut log) = (0, 0, 0.0);
    for &count in counts.iter().filter(|&&count| count > 0) {
        (size, shown, log) = (size + count, shown + 1, log + ln_factorial(count));
    }
    if size == 0 {
        return 0.0;
    }
    // Each larger support adds a term, here relative to that of the smallest.
    let (mut term, mut sum) = (1.0, 1.0);
    for support in shown..possible {
        term *=
            f64::from(support + 1) * f64::from(support) / (f64::from(support + 1 - shown) * f64::from(size + support));
        sum += term;
        if term < sum * 1e-6 {
            break;
        }
    }
    let subsets = ln_factorial(possible) - ln_factorial(shown) - ln_factorial(possible - shown);
    log + ln_factorial(shown - 1) - ln_factorial(size + shown - 1) - subsets + (sum / f64::from(possible)).ln()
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

/// The number of outputs that some row shows.
pub fn shown(counts: &[u32], outputs: usize) -> u32 {
    pooled(counts, outputs).iter().filter(|&&count| count > 0).count() as u32
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn ln_gamma_matches_closed_forms() {
        assert!((ln_gamma(0.5) - std::f64::consts::PI.sqrt().ln()).abs() < 1e-9);
        for n in [0, 1, 5, 3000] {
            assert!((ln_factorial(n) - (1..=n).map(|k| f64::from(k).ln()).sum::<f64>()).abs() < 1e-8);
        }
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
