//! Typed access to the values of a TOML file, with each fault placed at its line.

use std::borrow::Cow;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::syntax::{Bins, Span, normalised};

pub type Value<'a> = Spanned<DeValue<'a>>;

/// The memory of a TOML tree, for each byte of its text.
pub const TREE_BYTES: f64 = 42.0;

/// The text being read, with typed access to its values.
#[derive(Clone, Copy)]
pub struct File<'a> {
    origin: &'a str,
    pub text: &'a str,
    /// Where the piece starts that the spans of values are in.
    start: usize,
}

impl<'a> File<'a> {
    pub fn new(origin: &'a str, text: &'a str) -> Self {
        Self { origin, text, start: 0 }
    }

    /// Parses a piece of the text, and gives the file to read its values with.
    pub fn tree(self, piece: Span, context: &Context) -> Result<(Self, DeTable<'a>)> {
        self.afford(TREE_BYTES * piece.len() as f64, context)?;
        let file = Self { start: piece.start, ..self };
        let root = DeTable::parse(&self.text[piece]).map_err(|fault| {
            let span = fault.span().unwrap_or(0..0);
            let remedy = match self.text.get(file.start + span.start..) {
                Some(rest) if rest.chars().take(span.len().max(1)).any(|it| it == '\u{a0}') => {
                    "type a plain space in place of the no-break space here"
                }
                _ if self.text.contains('\r') && !self.text.contains('\n') => "save it with Unix or Windows line ends",
                _ => "a model file is TOML: put text, and names with spaces or accents, in double quotes",
            };
            file.fault(format!("this is not valid TOML: {}", fault.message()), span).help(remedy)
        })?;
        Ok((file, root.into_inner()))
    }

    pub fn afford(self, bytes: f64, context: &Context) -> Result<()> {
        let afforded = context.afford(bytes, "reading the model file");
        afforded.map_err(|error| error.at(self.origin).help("give a large network as --nodes and --edges tables"))
    }

    /// Where a `span` of the piece is in the whole text.
    pub fn in_whole(self, span: Span) -> Span {
        self.start + span.start..self.start + span.end
    }

    pub fn fault(self, message: impl Into<String>, span: Span) -> Error {
        self.locate(Error::input(message), span)
    }

    pub fn locate(self, error: Error, span: Span) -> Error {
        error.in_text(self.origin, self.text, self.in_whole(span))
    }

    /// The error for a second key with this `name`.
    pub fn twice(self, name: &str, span: Span) -> Error {
        self.fault(format!("{name:?} stands twice, perhaps with its accents encoded in two ways"), span)
            .help("remove or rename one")
    }

    /// Moves an error that was found inside a string to where that string stands in the file.
    pub fn relocate(self, error: &Error, span: Span) -> Error {
        let moved = if error.kind() == ErrorKind::Limit {
            Error::limit(error.message())
        } else {
            Error::input(error.message())
        };
        self.locate(error.remedy().into_iter().fold(moved, Error::help), span)
    }

    fn mistyped(self, value: &Value, wanted: &str) -> Error {
        self.fault(format!("expected {wanted}, found a value of type {}", value.get_ref().type_str()), value.span())
    }

    pub fn table<'v, 'i>(self, value: &'v Value<'i>) -> Result<&'v DeTable<'i>> {
        value.get_ref().as_table().ok_or_else(|| self.mistyped(value, "a table").help("write { key = value, … }"))
    }

    /// The values of these keys, which are all that the table may have.
    pub fn fields<'v, 'i, const N: usize>(
        self,
        table: &'v DeTable<'i>,
        keys: [&str; N],
    ) -> Result<[Option<&'v Value<'i>>; N]> {
        let mut found = [None; N];
        for (key, value) in table {
            let name: &str = key.get_ref();
            let at = keys.iter().position(|known| *known == name);
            found[at.ok_or_else(|| self.fault(format!("unknown key {name:?}"), key.span()).suggest(name, keys))?] =
                Some(value);
        }
        Ok(found)
    }

    pub fn required<'v, 'i>(self, field: Option<&'v Value<'i>>, key: &str, owner: &Value) -> Result<&'v Value<'i>> {
        field.ok_or_else(|| {
            self.fault(format!("the key `{key}` is missing"), owner.span()).help(format!("add `{key} = …`"))
        })
    }

    pub fn name<'v>(self, value: &'v Value) -> Result<Cow<'v, str>> {
        let text =
            value.get_ref().as_str().ok_or_else(|| self.mistyped(value, "text").help("put it in double quotes"))?;
        Ok(normalised(text))
    }

    /// A list's items, or a lone value as a list of one.
    pub fn list<'v, 'i>(value: Option<&'v Value<'i>>) -> &'v [Value<'i>] {
        value.map_or(&[], |value| value.get_ref().as_array().map_or(std::slice::from_ref(value), |items| items))
    }

    pub fn flag(self, value: Option<&Value>) -> Result<bool> {
        value.map_or(Ok(false), |value| {
            value
                .get_ref()
                .as_bool()
                .ok_or_else(|| self.mistyped(value, "true or false").help("write it without quotes"))
        })
    }

    /// A finite number from 0 up.
    pub fn amount(self, value: &Value) -> Result<f64> {
        let number = match value.get_ref() {
            DeValue::Float(float) => float.as_str().parse().ok(),
            DeValue::Integer(whole) => i64::from_str_radix(whole.as_str(), whole.radix()).ok().map(|n| n as f64),
            _ => return Err(self.mistyped(value, "a number").help("write it without quotes, such as 0.25")),
        };
        number.filter(|number: &f64| number.is_finite() && *number >= 0.0).ok_or_else(|| {
            self.fault("this number is out of range", value.span()).help("it must be finite, and 0 or more")
        })
    }

    pub fn bins(self, value: &Value) -> Result<Bins> {
        self.name(value)?.parse().map_err(|error| self.relocate(&error, value.span()))
    }

    /// The entries of a table whose keys are names, each with the span of its key.
    pub fn entries<'v, 'i>(
        self,
        table: Option<&'v DeTable<'i>>,
    ) -> impl Iterator<Item = (Cow<'v, str>, Span, &'v Value<'i>)> {
        table.into_iter().flatten().map(|(key, value)| (normalised(key.get_ref()), key.span(), value))
    }
}
