//! The text that a formula came from.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Formula;
use super::parser::Parser;
use super::scanner::Scanner;
use crate::error::{Error, Result};

/// Bytes of a [`Source`].
pub type Span = Range<usize>;

/// Text that the user wrote, kept so that later errors can point into it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    origin: Arc<str>,
    text: Arc<str>,
}

impl Source {
    /// `origin` is the file's name, or a word for where else the text came from.
    pub fn new(origin: &str, text: &str) -> Self {
        Self { origin: origin.into(), text: text.into() }
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Places `error` at `span`.
    pub fn locate(&self, error: Error, span: Span) -> Error {
        error.in_text(&self.origin, &self.text, span)
    }

    /// The whole text as a formula with no temporal operator, as a label is.
    pub fn condition(&self) -> Result<Formula> {
        let mut parser = Parser::new(Scanner::new(self));
        let formula = parser.condition("a label")?;
        if parser.scanner.at_end() { Ok(formula) } else { Err(parser.scanner.expected("the end of the label")) }
    }
}
