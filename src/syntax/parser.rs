//! Parses formulas, with PRISM's precedence: `!`, `&`, `|`, `<=>`, `=>`, then `X F G`, then `U W R`.
//!
//! No name is reserved. `F=on` is an atom and `F=3 a=on` an operator: what follows tells them apart.
//! Recursion is as deep as the formula, which [`limits::FORMULA_DEPTH`] caps.

use super::scanner::{Scanner, name_length};
use super::{Bound, Comparison, Counted, Formula, Integer, Name};
use crate::error::{Error, Result};
use crate::limits;

pub(super) struct Parser<'a> {
    pub scanner: Scanner<'a>,
    depth: usize,
    /// Where the innermost temporal operator whose operand is being read starts, unless a bracket has opened since.
    open_operator: Option<Open>,
    /// The last Boolean connective in that operand, as a span.
    connective: Option<(usize, usize)>,
}

type Infix = fn(Bound, Box<[Formula; 2]>) -> Formula;

#[derive(Clone, Copy)]
struct Open {
    start: usize,
    operand: usize,
}

impl<'a> Parser<'a> {
    pub fn new(scanner: Scanner<'a>) -> Self {
        Self { scanner, depth: 0, open_operator: None, connective: None }
    }

    /// A whole formula, as it may stand in brackets.
    pub fn formula(&mut self) -> Result<Formula> {
        self.scoped(None, |parser| {
            let start = parser.scanner.position();
            let left = parser.implication()?;
            let Some(build) = parser.infix() else { return Ok(left) };
            let bound = parser.bound()?;
            let operand = parser.scanner.position();
            let right = parser.scoped(Some(Open { start, operand }), Self::implication)?;
            let end = parser.scanner.span_from(start).end;
            if parser.infix().is_some() {
                parser.bound()?;
                parser.scoped(None, Self::implication)?;
                return Err(parser.ambiguous(start, operand, end));
            }
            Ok(build(bound, Box::new([left, right])))
        })
    }

    /// A formula with no temporal operator.
    pub fn condition(&mut self, role: &str) -> Result<Formula> {
        let start = self.scanner.position();
        let formula = self.formula()?;
        if formula.is_condition() {
            return Ok(formula);
        }
        Err(self
            .scanner
            .fault(format!("{role} cannot have a temporal operator"), start)
            .help("it speaks of one step only"))
    }

    fn scoped<T>(&mut self, open: Option<Open>, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = (self.open_operator, self.connective);
        (self.open_operator, self.connective) = (open, None);
        let parsed = self.deeper(parse);
        (self.open_operator, self.connective) = outer;
        parsed
    }

    fn deeper<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == limits::FORMULA_DEPTH {
            let error = Error::limit(format!("the formula nests deeper than the limit of {}", limits::FORMULA_DEPTH));
            let (error, at) =
                (error.help("write `X^k` for k times `X`, and drop needless brackets"), self.scanner.position());
            return Err(self.scanner.locate(error, at..at));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Refuses the text from `start` to here, in which `middle..end` could belong to the left or to the right.
    fn ambiguous(&self, start: usize, middle: usize, end: usize) -> Error {
        let stop = self.scanner.span_from(start).end;
        let [left, shared, right] = [start..middle, middle..end, end..stop].map(|span| self.scanner.slice(span));
        let shared = shared.trim_end();
        let right = right.trim_start();
        self.scanner
            .fault("this can be read in two ways", start)
            .help(format!("write `({left}{shared}) {right}` or `{left}({shared} {right})`"))
    }

    fn infix(&mut self) -> Option<Infix> {
        let build = match self.scanner.peek_word() {
            "U" => Formula::Until,
            "W" => Formula::WeakUntil,
            "R" => Formula::Release,
            _ => return None,
        };
        self.scanner.word();
        Some(build)
    }

    /// Reads a Boolean connective, and remembers where it stands.
    fn connect(&mut self, symbol: &str) -> bool {
        let start = self.scanner.position();
        let found = !self.scanner.sees("||") && self.scanner.eat(symbol);
        if found {
            self.connective = Some((start, self.scanner.position()));
        }
        found
    }

    /// Checkers disagree on how `=>` groups with itself and with `<=>`, so a chain of them needs brackets.
    fn implication(&mut self) -> Result<Formula> {
        let start = self.scanner.position();
        let left = self.disjunction()?;
        let build: fn(_) -> _ = match () {
            () if self.connect("=>") => Formula::Implies,
            () if self.connect("<=>") => Formula::Iff,
            () => return Ok(left),
        };
        let middle = self.scanner.position();
        let right = self.disjunction()?;
        let end = self.scanner.position();
        if self.connect("=>") || self.connect("<=>") {
            self.disjunction()?;
            return Err(self.ambiguous(start, middle, end));
        }
        Ok(build(Box::new([left, right])))
    }

    fn disjunction(&mut self) -> Result<Formula> {
        self.series("|", Formula::Or, |parser| parser.series("&", Formula::And, Self::operand))
    }

    fn series(
        &mut self,
        symbol: &str,
        build: fn(Vec<Formula>) -> Formula,
        item: fn(&mut Self) -> Result<Formula>,
    ) -> Result<Formula> {
        let first = item(self)?;
        if !self.connect(symbol) {
            return Ok(first);
        }
        let mut items = vec![first, item(self)?];
        while self.connect(symbol) {
            items.push(item(self)?);
        }
        Ok(build(items))
    }

    fn operand(&mut self) -> Result<Formula> {
        if self.scanner.eat("!") {
            return Ok(Formula::Not(Box::new(self.deeper(Self::operand)?)));
        }
        if self.scanner.eat("(") {
            let inner = self.formula()?;
            self.scanner.expect(")")?;
            return Ok(inner);
        }
        if self.sees_prefix() { self.prefix() } else { self.atom() }
    }

    /// Whether `X`, `F` or `G` comes next as an operator, and not as the name of a node.
    fn sees_prefix(&self) -> bool {
        let mut ahead = self.scanner.probe();
        if name_length(ahead.rest()) != 1 || !matches!(ahead.word(), "X" | "F" | "G") || ahead.sees("!=") {
            return false;
        }
        if !ahead.eat("=") {
            return true;
        }
        let mut ahead = Parser::new(ahead);
        if ahead.integer().is_err() {
            return false;
        }
        let mut after = ahead.scanner.clone();
        match after.word() {
            "" => after.rest().starts_with(['(', '!', '"', '“']),
            "U" | "W" | "R" => after.sees("!=") || (after.eat("=") && !after.rest().starts_with(char::is_numeric)),
            _ => true,
        }
    }

    fn prefix(&mut self) -> Result<Formula> {
        let start = self.scanner.position();
        let (outer, connective) = (self.open_operator, self.connective);
        let letter = self.scanner.word();
        let steps = if letter == "X" && self.scanner.eat("^") { Some(self.integer()?) } else { None };
        let bound = self.bound()?;
        if letter == "X" && bound != Bound::None {
            return Err(self.scanner.fault("`X` takes no bound", start).help("write `X^3` for three steps on"));
        }
        let operand = self.scanner.position();
        let inner = Box::new(self.scoped(Some(Open { start, operand }), Self::implication)?);
        if let (Some(outer), Some((before, after))) = (outer, connective) {
            let [head, left, symbol, right] =
                [outer.start..outer.operand, outer.operand..before, before..after, self.scanner.span_from(after)]
                    .map(|span| self.scanner.slice(span).trim());
            let remedy = format!("write `({head} {left}) {symbol} ({right})` or `{head} ({left} {symbol} ({right}))`");
            return Err(self.scanner.fault("this can be read in two ways", outer.start).help(remedy));
        }
        Ok(match letter {
            "X" => Formula::Next(steps.unwrap_or(Integer { base: 1, constants: Vec::new() }), inner),
            "F" => Formula::Finally(bound, inner),
            _ => Formula::Globally(bound, inner),
        })
    }

    pub fn comparison(&mut self) -> Option<Comparison> {
        if self.scanner.sees("=>") || self.scanner.sees("<=>") {
            return None;
        }
        Comparison::ALL.into_iter().find(|(symbol, _)| self.scanner.eat(symbol)).map(|(_, relation)| relation)
    }

    fn bound(&mut self) -> Result<Bound> {
        let start = self.scanner.position();
        if self.scanner.eat("[") {
            let low = self.sum()?;
            self.scanner.expect(",")?;
            let high = self.sum()?;
            self.scanner.expect("]")?;
            if low.constants.is_empty() && high.constants.is_empty() && low.base > high.base {
                return Err(self.scanner.fault("this interval is empty", start).help("put the smaller step first"));
            }
            return Ok(Bound::Between(low, high));
        }
        match self.comparison() {
            None => Ok(Bound::None),
            Some(Comparison::Unequal) => {
                Err(self.scanner.fault("`!=` is no step bound", start).help("use `<=k`, `<k`, `>=k`, `=k` or `[a,b]`"))
            }
            Some(relation) => Ok(Bound::Compared(relation, self.integer()?)),
        }
    }

    fn integer(&mut self) -> Result<Integer> {
        if !self.scanner.eat("(") {
            return self.sum();
        }
        let sum = self.sum()?;
        self.scanner.expect(")")?;
        Ok(sum)
    }

    fn sum(&mut self) -> Result<Integer> {
        let mut sum = Integer { base: 0, constants: Vec::new() };
        let mut sign = 1;
        loop {
            let start = self.scanner.position();
            let word = self.scanner.peek_word();
            let digits = word.bytes().all(|byte| byte.is_ascii_digit());
            let fraction = self.scanner.rest()[word.len()..].starts_with('.');
            if word.is_empty() || fraction || (!digits && word.starts_with(char::is_numeric)) {
                return Err(self.scanner.expected("a whole number from 0 up, or a constant"));
            }
            self.scanner.word();
            if digits {
                let total = word.parse().ok().and_then(|term: i64| sum.base.checked_add(sign * term));
                sum.base = total.filter(|&total| total > i64::MIN).ok_or_else(|| {
                    let error = Error::limit("this number is too large").help("drop a bound to ask about all time");
                    self.scanner.locate(error, self.scanner.span_from(start))
                })?;
            } else {
                sum.constants.push((sign, Name { text: word.into(), span: self.scanner.span_from(start) }));
            }
            sign = match () {
                () if self.scanner.eat("+") => 1,
                () if self.scanner.eat("-") => -1,
                () => return Ok(sum),
            };
        }
    }

    fn name(&mut self, role: &str) -> Result<Name> {
        let start = self.scanner.position();
        let text = self.scanner.name()?.ok_or_else(|| {
            self.scanner
                .expected(role)
                .help("an atom is `node=output`; put names with spaces or signs in double quotes")
        })?;
        Ok(Name { text, span: self.scanner.span_from(start) })
    }

    fn atom(&mut self) -> Result<Formula> {
        let start = self.scanner.position();
        let bare = name_length(self.scanner.rest()) > 0;
        let name = self.name("a formula")?;
        let negated = self.scanner.eat("!=");
        if negated || (!self.scanner.sees("=>") && self.scanner.eat("=")) {
            if self.scanner.sees("?") {
                return Err(self
                    .scanner
                    .fault("a query cannot stand inside a formula", start)
                    .help("ask it on its own"));
            }
            let atom = Formula::Is(name, self.name("an output")?);
            return Ok(if negated { Formula::Not(Box::new(atom)) } else { atom });
        }
        match name.text.as_str() {
            _ if !bare => Ok(Formula::Label(name)),
            "true" => Ok(Formula::Constant(true)),
            "false" => Ok(Formula::Constant(false)),
            "count" if self.scanner.eat("(") => self.count(),
            word if word.chars().all(|c| "XFG".contains(c)) => {
                Err(self.scanner.fault(format!("`{word}` is no operator"), start).help("put a space between operators"))
            }
            word => Err(self.scanner.fault(format!("`{word}` alone is no formula"), start).help(format!(
                "write `NODE={word}` or `{word}=OUTPUT`, or `\"{word}\"` for a label; put names with spaces in double quotes"
            ))),
        }
    }

    fn count(&mut self) -> Result<Formula> {
        let mut ahead = self.scanner.probe();
        let counted = match ahead.name() {
            Ok(Some(_)) if ahead.sees(")") => Counted::Output(self.name("an output")?),
            _ => {
                let mut conditions = vec![self.condition("a counted condition")?];
                while self.scanner.eat(",") {
                    conditions.push(self.condition("a counted condition")?);
                }
                Counted::Conditions(conditions)
            }
        };
        self.scanner.expect(")")?;
        let relation =
            self.comparison().ok_or_else(|| self.scanner.expected("a comparison").help("write `count(rain) >= 3`"))?;
        Ok(Formula::Count(counted, relation, self.integer()?))
    }
}
