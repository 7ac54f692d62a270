//! Properties: a query around formulas, alone or in a file of them.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::parser::Parser;
use super::scanner::Scanner;
use super::{Bound, Comparison, Formula, Name, Source, Span};
use crate::error::{Error, Result};
use crate::{Context, files};

/// The most memory that parsing takes, for each byte of text.
const PARSED_BYTES: f64 = 60.0;

/// The end of the range over all schedulers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub enum Extreme {
    Min,
    Max,
}

impl Extreme {
    /// The other end.
    #[must_use]
    pub fn opposite(self) -> Self {
        if self == Self::Min { Self::Max } else { Self::Min }
    }
}

/// What a property measures.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Query {
    /// `P [ formula ]`, or `P [ formula || given ]`.
    Probability {
        /// The event.
        formula: Formula,
        /// The condition.
        given: Option<Formula>,
    },
    /// `T [ F condition ]`: the expected steps until the condition holds.
    Steps(Formula),
    /// `S [ condition ]`: the long-run share of steps in which the condition holds.
    LongRun(Formula),
}

/// One question about a model.
#[derive(Clone, Debug)]
pub struct Property {
    /// The name that a properties file gives it.
    pub name: Option<String>,
    /// What it measures.
    pub query: Query,
    /// The `min` or `max` after the query's letter.
    pub extreme: Option<Extreme>,
    /// The comparison that stands in place of `=?`.
    pub threshold: Option<(Comparison, f64)>,
    /// The text that the spans of its names refer to.
    pub source: Source,
    /// Where it stands in that text, without its name.
    pub span: Span,
}

impl Property {
    /// The properties in a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Vec<Self>> {
        let path = path.as_ref();
        Self::parse_all(&path.display().to_string(), &files::read_text(path)?)
    }

    /// The properties in `text`: each may have a name (`"wet": P=? …`) and a `;`. Comments start with `//` or `#`.
    pub fn parse_all(origin: &str, text: &str) -> Result<Vec<Self>> {
        let afforded = Context::default().afford(PARSED_BYTES * text.len() as f64, "parsing the properties");
        afforded.map_err(|error| error.at(origin).help("split the file, and check its parts one by one"))?;
        let source = Source::new(origin, text);
        let mut parser = Parser::new(Scanner::new(&source));
        let mut properties = Vec::new();
        while !parser.scanner.at_end() {
            if parser.scanner.sees("#") {
                parser.scanner.until(&['\n', '\r']);
            } else if !parser.scanner.eat(";") {
                properties.push(Self::read(&mut parser, &source)?);
            }
        }
        Ok(properties)
    }

    /// The property as it was written.
    pub fn text(&self) -> &str {
        &self.source.text()[self.span.clone()]
    }

    /// Places `error` at this property.
    pub fn locate(&self, error: Error) -> Error {
        self.source.locate(error, self.span.clone())
    }

    /// The formulas of the query.
    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let (first, second) = match &self.query {
            Query::Probability { formula, given } => (formula, given.as_ref()),
            Query::Steps(condition) | Query::LongRun(condition) => (condition, None),
        };
        std::iter::once(first).chain(second)
    }

    /// Each use of a constant.
    pub fn constants(&self) -> Vec<&Name> {
        let mut names = Vec::new();
        self.formulas().for_each(|formula| formula.each_constant(&mut |name| names.push(name)));
        names
    }

    fn read(parser: &mut Parser, source: &Source) -> Result<Self> {
        let mut ahead = parser.scanner.clone();
        let name = ahead.name()?.filter(|_| ahead.eat(":"));
        if name.is_some() {
            parser.scanner = ahead;
        }
        let start = parser.scanner.position();
        let (letter, extreme) = match parser.scanner.peek_word() {
            letter @ ("P" | "T" | "S") => (letter, None),
            word @ ("Pmin" | "Tmin") => (&word[..1], Some(Extreme::Min)),
            word @ ("Pmax" | "Tmax") => (&word[..1], Some(Extreme::Max)),
            _ => {
                let remedy = "put a formula inside a query, such as: P=? [ F<=10 a=rain ]";
                return Err(parser.scanner.expected("P, Pmin, Pmax, T, Tmin, Tmax or S").help(remedy));
            }
        };
        parser.scanner.word();
        let threshold = Self::threshold(parser, letter)?;
        parser.scanner.expect("[")?;
        let inside = parser.scanner.position();
        let query = match letter {
            "P" => {
                let formula = parser.formula()?;
                Query::Probability { formula, given: parser.scanner.eat("||").then(|| parser.formula()).transpose()? }
            }
            "S" => Query::LongRun(parser.condition("the formula of `S`")?),
            _ => match parser.formula()? {
                Formula::Finally(Bound::None, goal) if goal.is_condition() => Query::Steps(*goal),
                _ => {
                    let fault = "`T` takes `F`, with no bound, before a condition on one step";
                    return Err(parser.scanner.fault(fault, inside).help("write, for example: T=? [ F a=rain ]"));
                }
            },
        };
        if !parser.scanner.eat("]") {
            let remedy = "join formulas with `&`, `|`, `=>`, `U`, `W` or `R`; put names with spaces in double quotes";
            return Err(parser.scanner.expected("`]`").help(remedy));
        }
        Ok(Self { name, query, extreme, threshold, source: source.clone(), span: parser.scanner.span_from(start) })
    }

    fn threshold(parser: &mut Parser, letter: &str) -> Result<Option<(Comparison, f64)>> {
        let remedy = format!("write `{letter}=?` for the value, or a threshold such as `{letter}>=0.5`");
        let start = parser.scanner.position();
        let relation = parser.comparison().ok_or_else(|| parser.scanner.expected("`=?`").help(&remedy))?;
        if relation == Comparison::Equal && parser.scanner.eat("?") {
            return Ok(None);
        }
        let level = parser.scanner.number().ok_or_else(|| parser.scanner.expected("a number").help(&remedy))?;
        if relation == Comparison::Unequal {
            return Err(parser.scanner.fault("`!=` is no threshold", start).help("use `<`, `<=`, `=`, `>=` or `>`"));
        }
        if level < 0.0 || (level > 1.0 && letter != "T") {
            let range = if letter == "T" { "at least 0" } else { "between 0 and 1" };
            return Err(parser.scanner.fault(format!("the threshold must be {range}"), start).help(remedy));
        }
        Ok(Some((relation, level)))
    }
}

impl FromStr for Property {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let source = Source::new("property", text);
        let mut parser = Parser::new(Scanner::new(&source));
        let property = Self::read(&mut parser, &source)?;
        parser.scanner.eat(";");
        if parser.scanner.at_end() {
            return Ok(property);
        }
        Err(parser.scanner.expected("the end of the property").help("give each property as an argument of its own"))
    }
}

/// The canonical spelling, with full brackets.
impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (letter, inside) = match &self.query {
            Query::Probability { formula, given: None } => ('P', formula.to_string()),
            Query::Probability { formula, given: Some(given) } => ('P', format!("{formula} || {given}")),
            Query::Steps(goal) => ('T', format!("F ({goal})")),
            Query::LongRun(condition) => ('S', condition.to_string()),
        };
        let extreme = self.extreme.map_or("", |extreme| if extreme == Extreme::Min { "min" } else { "max" });
        let threshold = self.threshold.map_or("=?".into(), |(relation, level)| format!("{relation}{level}"));
        write!(f, "{letter}{extreme}{threshold} [ {inside} ]")
    }
}
