//! Turns the distinct spellings of a table's cells into outputs, and refuses those that look like a mistake.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::names::Speller;
use super::table::{Dictionary, Numbers, canonical, is_missing};
use super::{Code, MISSING, TableOptions};
use crate::error::{Error, Result};
use crate::limits;
use crate::syntax::Bins;

/// The outputs of a table.
pub(super) struct Outputs {
    /// The bins in order, then the other outputs sorted, so that the order of the rows does not matter.
    pub names: Vec<String>,
    /// The output of each bin, and then of each spelling.
    pub codes: Vec<Code>,
}

impl Outputs {
    /// The outputs that `spellings` stand for. Where a model has `known` outputs, its spelling of them is taken.
    pub fn new(
        spellings: &Dictionary,
        bins: Option<&Bins>,
        known: &[&str],
        options: &TableOptions,
        origin: &str,
    ) -> Result<Self> {
        let bins = bins.map_or(&[][..], Bins::names);
        let mut speller = Speller::new(known.iter().copied().chain(bins.iter().map(String::as_str)), options.case);
        let (mut numbers, mut names) = (Numbers::new(options.decimal), Vec::with_capacity(spellings.len()));
        for code in 0..spellings.len() {
            let (spelling, line) = (spellings.spelling(code), spellings.line(code));
            let mut name = spellings.name(code, origin)?;
            if name.contains(['.', ',']) && !speller.knows(&name) && canonical(&name).is_some() {
                let value = numbers.parse(spelling, line).filter(|_| options.decimal.is_some());
                name = value.map(|value| value.to_string()).or_else(|| canonical(&name)).unwrap_or_default().into();
            }
            let name = (!is_missing(spelling)).then(|| speller.spell(&name, "outputs")).transpose();
            names.push(name.map_err(|error| error.at(format!("{origin}:{line}")))?);
        }
        numbers.settle(origin)?;
        let others = names.iter().flatten().filter(|name| !bins.contains(name)).unique();
        let by_value = |name: &str| number_in(name).unwrap_or(f64::INFINITY);
        let others = others.sorted_by(|a, b| by_value(a).total_cmp(&by_value(b)).then(a.cmp(b)));
        let sorted = bins.iter().chain(others).cloned().collect_vec();
        let position: FxHashMap<&str, Code> = sorted.iter().map(String::as_str).zip(0..MISSING).collect();
        let spelled = names.iter().map(|name| name.as_ref().map_or(MISSING, |name| position[name.as_str()]));
        Ok(Self { codes: (0..bins.len() as Code).chain(spelled).collect(), names: sorted })
    }
}

/// The number that an output's name spells.
pub(super) fn number_in(name: &str) -> Option<f64> {
    Numbers::default().parse(name.as_bytes(), 0)
}

/// The error for a column of measurements that has no bins. It suggests a chain from a `sample` of the table.
pub(super) fn needs_bins(node: &str, mut sample: Vec<f64>) -> Error {
    sample.sort_unstable_by(f64::total_cmp);
    let quantile = |share: f64| sample[(sample.len() as f64 * share) as usize];
    let rounded = |value: f64, digits: usize| format!("{value:.digits$e}").parse().unwrap_or(value);
    let (least, low, high) = (sample[0], quantile(1.0 / 3.0), quantile(2.0 / 3.0));
    let chain = match (1..16).map(|digits| (rounded(low, digits), rounded(high, digits))).find(|(a, b)| a < b) {
        Some((a, b)) if low > least => format!("low < {a} <= mid < {b} <= high"),
        _ if low == 0.0 && least == 0.0 => "none <= 0 < some".into(),
        _ => format!("low <= {low} < high"),
    };
    Error::input(format!("{node:?} has more than {} distinct numbers, which look like measurements", limits::UNBINNED))
        .help(format!("sort them into outputs, such as with --bins '{chain}'; if each is an output, add --categories"))
}
