//! Turns the distinct spellings of a table's cells into outputs, and refuses those that look like a mistake.

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use crate::data::names::Speller;
use crate::data::table::{Cell, Dictionary, Numbers, canonical, is_missing};
use crate::data::time::clock;
use crate::data::{Code, MISSING, TableOptions};
use crate::error::{Error, Result};
use crate::limits;
use crate::syntax::Bins;

/// With more distinct words than this, a column in which few repeat holds no outputs.
const IDENTIFIERS: usize = 100;

/// The outputs of a table.
pub struct Outputs<'a> {
    /// The bins in order, then the other outputs sorted, so that the order of the rows does not matter.
    pub names: Vec<String>,
    /// The output of each bin, and then of each spelling.
    codes: Vec<Code>,
    bins: usize,
    /// For each output that is neither a bin nor the model's, its first line; empty if none can be a mistake.
    strange: Vec<Option<u64>>,
    origin: &'a str,
}

impl<'a> Outputs<'a> {
    /// The outputs that `spellings` stand for. Where a model has `known` outputs, its spelling of them is taken.
    pub fn new(
        spellings: &Dictionary,
        bins: Option<&Bins>,
        known: &[&str],
        options: &TableOptions,
        origin: &'a str,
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
        let mut lines = IndexMap::<&str, u64, FxBuildHasher>::from_iter(bins.iter().map(|name| (name.as_str(), 0)));
        for (code, name) in names.iter().enumerate() {
            name.as_ref().inspect(|name| _ = lines.entry(name).or_insert(spellings.line(code)));
        }
        let mut others = lines.split_off(bins.len());
        let value = |name| number_in(name).unwrap_or(f64::INFINITY);
        others.sort_by(|a, _, b, _| value(a).total_cmp(&value(b)).then(a.cmp(b)));
        lines.extend(others);
        let mut strange = lines.iter().map(|(name, &line)| (!speller.knows(name)).then_some(line)).collect_vec();
        let count = strange.iter().flatten().count();
        if count == 0 || (bins.is_empty() && (count <= limits::UNBINNED || options.categories)) {
            strange.clear();
        }
        let code = |name: &Option<String>| name.as_deref().and_then(|name| lines.get_index_of(name));
        let codes = (0..bins.len() as Code).chain(names.iter().map(|name| code(name).map_or(MISSING, |at| at as Code)));
        let (codes, names) = (codes.collect(), lines.keys().map(|&name| name.into()).collect());
        Ok(Self { names, codes, bins: bins.len(), strange, origin })
    }

    /// Turns the codes of bins and spellings into those of outputs.
    pub fn recode(&self, cells: &mut [Code]) {
        if self.codes.iter().enumerate().any(|(at, &code)| usize::from(code) != at) {
            let recode = |cell: &mut Code| *cell = self.codes.get(usize::from(*cell)).copied().unwrap_or(MISSING);
            cells.par_chunks_mut(1 << 16).for_each(|cells| cells.iter_mut().for_each(recode));
        }
    }

    /// Refuses a `column` of `cells` that mixes binned numbers with words, or holds measurements, dates or identifiers.
    pub fn check(&self, node: &str, column: &[Code], cells: &[Code]) -> Result<()> {
        if self.strange.is_empty() {
            return Ok(());
        }
        let line = |code: Code| *self.strange.get(usize::from(code))?;
        let name = |code: Code| self.names.get(usize::from(code)).map_or("", String::as_str);
        let met = column.iter().copied().filter(|&code| line(code).is_some()).dedup().unique().collect_vec();
        let Some((first, line)) = met.first().and_then(|&code| Some((name(code), line(code)?))) else { return Ok(()) };
        let place = format!("{}:{line}, node {node:?}", self.origin);
        if column.iter().any(|&code| usize::from(code) < self.bins) {
            return Err(Error::input(format!("{first:?} is neither a number nor a bin, in a column of numbers"))
                .at(place)
                .help("write the number alone, or leave the cell empty if the value is missing"));
        }
        if met.iter().filter_map(|&code| number_in(name(code))).count() > limits::UNBINNED {
            let sample = cells.iter().step_by((cells.len() / 100_000) | 1).chain(&met);
            return Err(needs_bins(node, sample.filter_map(|&code| number_in(name(code))).collect()).at(self.origin));
        }
        if met.len() > limits::UNBINNED && clock::is_date(Cell::Text(first.as_bytes())) {
            let remedy = format!("if they are the times, add --time-column {node:?}; else remove the column");
            return Err(Error::input("this column holds dates, which are no outputs").at(place).help(remedy));
        }
        if met.len() > IDENTIFIERS && 2 * met.len() > column.len() {
            let remedy = "remove the column, or leave it out with --nodes; if each is an output, add --categories";
            let error = Error::input("most cells of this column differ, as identifiers or remarks do");
            return Err(error.at(place).help(remedy));
        }
        Ok(())
    }
}

/// The error for more `spellings` than there may be outputs.
pub fn too_many(spellings: &Dictionary, options: &TableOptions, origin: &str) -> Error {
    let last = spellings.len() - 1;
    let place = format!("{origin}:{}", spellings.line(last));
    let number = |code| Numbers::new(options.decimal).parse(spellings.spelling(code), 0);
    let sample = (0..spellings.len()).filter_map(number).collect_vec();
    if !options.categories && 2 * sample.len() > spellings.len() {
        return needs_bins(origin, sample).at(place);
    }
    let example = String::from_utf8_lossy(spellings.spelling(last));
    Error::limit(format!("the table has more than the limit of {} outputs, such as {example:?}", limits::OUTPUTS))
        .at(place)
        .help("if a column holds times or runs, name it with --time-column or --run-column")
}

/// The number that an output's name spells.
fn number_in(name: &str) -> Option<f64> {
    Numbers::default().parse(name.as_bytes(), 0)
}

/// The error for a column of measurements that has no bins. It suggests a chain from a `sample` of the table.
fn needs_bins(node: &str, mut sample: Vec<f64>) -> Error {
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
