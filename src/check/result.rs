//! The results of a check, as JSON and as text.

use std::fmt;

use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::{Against, Engine, Strategy};
use crate::syntax::Constants;

/// The results of [`check`](super::check): one for each property and value of its constants.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Checked {
    /// In the order given, the last constant changing fastest.
    pub results: Vec<CheckResult>,
    /// The strategy for the one result, if that was asked for.
    #[serde(skip)]
    pub strategy: Option<Strategy>,
}

/// The answer to one property at one value of its constants.
#[derive(Clone, Debug, Serialize)]
pub struct CheckResult {
    /// The name that a properties file gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The property as it was written.
    pub property: String,
    /// The constants that it uses.
    pub constants: Constants,
    /// The engine that answered: never `Auto`.
    pub engine: Engine,
    /// The value. For a threshold on an MDP, the extreme that decides it. NaN if a limit was reached.
    #[serde(serialize_with = "number")]
    pub value: f64,
    /// The true value is at least this.
    #[serde(serialize_with = "number")]
    pub lower: f64,
    /// The true value is at most this.
    #[serde(serialize_with = "number")]
    pub upper: f64,
    /// The probability with which the bounds hold, unless they surely do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// For a threshold: whether it holds, or `Some(None)` if the bounds leave that open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holds: Option<Option<bool>>,
    /// The probability that a run takes a guessed row before its verdict, if it can.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guessed: Option<f64>,
    /// Why the bounds are wider than was asked for, if they are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortfall: Option<String>,
    /// The runs behind a simulated answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<u64>,
    /// The confidence rests on the central limit theorem, as for rare events, and is not guaranteed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub approximate: bool,
    /// The 95% range of the value that is due to finite training data, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "range")]
    pub data_interval: Option<[f64; 2]>,
    /// How the model fares on observations, if that was asked for and some window of them can tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<Against>,
}

/// JSON has no infinity.
fn number<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if value.is_infinite() { serializer.serialize_str("inf") } else { serializer.serialize_f64(*value) }
}

fn range<S: Serializer>(range: &Option<[f64; 2]>, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Number(#[serde(serialize_with = "number")] f64);
    range.map(|ends| ends.map(Number)).serialize(serializer)
}

impl Checked {
    /// Whether some threshold is false.
    pub fn any_false(&self) -> bool {
        self.results.iter().any(|result| result.holds == Some(Some(false)))
    }

    /// Whether some threshold is undecided, or some bounds are wider than was asked for.
    pub fn any_short(&self) -> bool {
        self.results.iter().any(|result| result.holds == Some(None) || result.shortfall.is_some())
    }
}

/// `value` with `digits` significant digits, or as many more as tell it from 1.
pub(super) fn rounded(value: f64, digits: usize) -> String {
    let mut roundings = (digits - 1..17).filter_map(|decimals| format!("{value:.decimals$e}").parse().ok());
    let near: f64 = roundings.find(|&near| near != 1.0).unwrap_or(value);
    match near {
        0.0 | 1e-6..1e15 => near.to_string(),
        _ => format!("{near:e}"),
    }
}

/// The value with its evidence, on one line.
impl fmt::Display for CheckResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.holds {
            _ if self.value.is_nan() => return f.write_str("no answer: a limit was reached"),
            Some(Some(holds)) => write!(f, "{holds}, with the value ")?,
            Some(None) => write!(f, "undecided, with the value ")?,
            None => {}
        }
        let spread = (self.upper - self.lower) / self.upper;
        let digits = if spread > 1e-10 { (3.0 - spread.log10()).clamp(3.0, 10.0) as usize } else { 10 };
        let [value, lower, upper] = [self.value, self.lower, self.upper].map(|number| rounded(number, digits));
        match self.confidence {
            Some(level) => {
                let about = if self.approximate { "approximately " } else { "" };
                write!(f, "{value}  (simulated: {lower} to {upper}, at {about}{}%)", rounded(100.0 * level, 8))
            }
            None if spread > 1e-10 => write!(f, "{value}  (exact: {lower} to {upper})"),
            None => write!(f, "{value}  (exact)"),
        }
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for sweep in self.results.chunk_by(|a, b| a.property == b.property && a.name == b.name) {
            let name = sweep[0].name.as_ref().map_or(String::new(), |name| format!("{name}: "));
            writeln!(f, "{name}{}", sweep[0].property)?;
            let heads = sweep.iter().map(|it| it.constants.iter().map(|(name, n)| format!("{name}={n}  ")).join(""));
            let width = heads.clone().map(|head| head.chars().count()).max().unwrap_or(0);
            for (head, result) in heads.zip(sweep) {
                writeln!(f, "  {head:width$}{result}")?;
                if let Some([low, high]) = result.data_interval.map(|ends| ends.map(|end| rounded(end, 4))) {
                    writeln!(f, "  {:width$}the training data allows {low} to {high} (95%)", "")?;
                }
                result.against.iter().try_for_each(|against| writeln!(f, "  {:width$}{against}", ""))?;
            }
        }
        self.strategy.iter().try_for_each(|strategy| strategy.fmt(f))
    }
}
