//! What Python passes in, turned into the library's terms.

use std::path::PathBuf;
use std::str::FromStr;

use ioanet::data::{Column, Frame, Table, TableOptions, Values, Wiring};
use ioanet::{Context, Error, Model, Observations, Precision, Property, Result, Start, Sweep};
use pyo3::buffer::{Element, PyBuffer};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::job::exception;

/// A value that Python spells as the command line does.
pub struct Spelled<T>(pub T);

impl<T: FromStr<Err = Error>> FromPyObject<'_, '_> for Spelled<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        object.str()?.to_cow()?.parse().map(Self).map_err(exception)
    }
}

/// The value of `key` in a dictionary of options, unless it is absent or `None`.
pub fn option<'py, T: FromPyObjectOwned<'py>>(options: &Bound<'py, PyAny>, key: &str) -> PyResult<Option<T>> {
    let value = options.call_method1("get", (key,))?;
    if value.is_none() { Ok(None) } else { value.extract().map(Some).map_err(Into::into) }
}

/// The same, for an option that is spelled.
pub fn spelled<T: FromStr<Err = Error>>(options: &Bound<PyAny>, key: &str) -> PyResult<Option<T>> {
    Ok(option::<Spelled<T>>(options, key)?.map(|it| it.0))
}

/// A path, or the columns that `ioanet._tables` makes.
pub struct AnyTable(pub Table);

impl FromPyObject<'_, '_> for AnyTable {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        if let Ok(path) = object.extract::<PathBuf>() {
            return Ok(Self(path.into()));
        }
        let (name, columns): (String, Vec<Bound<PyAny>>) = object.extract()?;
        Ok(Self(Frame { name, columns: columns.iter().map(column).collect::<PyResult<_>>()? }.into()))
    }
}

fn column(column: &Bound<PyAny>) -> PyResult<Column> {
    fn copied<T: Element>(array: &Bound<PyAny>) -> PyResult<Vec<T>> {
        PyBuffer::get(array)?.to_vec(array.py())
    }
    let (name, kind, array, labels): (String, String, Bound<PyAny>, Vec<String>) = column.extract()?;
    let values = match kind.as_str() {
        "numbers" => Values::Numbers(copied(&array)?),
        "integers" => Values::Integers(copied(&array)?),
        "instants" => Values::Instants(copied(&array)?),
        "labels" => Values::Labels { codes: copied(&array)?, labels },
        _ => return Err(PyValueError::new_err(kind)),
    };
    Ok(Column { name, values })
}

fn table(options: &Bound<PyAny>, key: &str) -> PyResult<Option<Table>> {
    Ok(option::<AnyTable>(options, key)?.map(|it| it.0))
}

pub fn reading(options: &Bound<PyAny>) -> PyResult<TableOptions> {
    Ok(TableOptions {
        bins: spelled(options, "bins")?,
        categories: option(options, "categories")?.unwrap_or_default(),
        run_column: option(options, "run_column")?,
        time_column: option(options, "time_column")?,
        node_column: option(options, "node_column")?,
        output_column: option(options, "output_column")?,
        time_format: option(options, "time_format")?,
        time_step: option(options, "time_step")?,
        time_zone: option(options, "time_zone")?,
        decimal: spelled(options, "decimal")?,
        case: spelled(options, "case")?,
        encoding: option(options, "encoding")?,
        sheet: option(options, "sheet")?,
    })
}

pub fn wiring(options: &Bound<PyAny>) -> PyResult<Wiring> {
    let undirected = option(options, "undirected")?.unwrap_or_default();
    Ok(Wiring { edges: table(options, "edges")?, nodes: table(options, "nodes")?, undirected })
}

pub fn precision(options: &Bound<PyAny>) -> PyResult<Precision> {
    let Precision { error, confidence } = Precision::default();
    Ok(Precision {
        error: option(options, "error")?.unwrap_or(error),
        confidence: option(options, "confidence")?.unwrap_or(confidence),
    })
}

pub fn seed(options: &Bound<PyAny>) -> PyResult<u64> {
    Ok(option(options, "seed")?.unwrap_or_default())
}

/// Whole numbers: a list, or a range as the command line spells it.
#[derive(FromPyObject)]
pub enum Numbers {
    Range(String),
    List(Vec<i64>),
}

impl Numbers {
    pub fn values(self) -> PyResult<Vec<i64>> {
        match self {
            Self::Range(text) => Sweep::range(&text).map_err(exception),
            Self::List(values) => Ok(values),
        }
    }
}

/// The properties, given as text and as files, and the values of their constants.
pub fn questions(options: &Bound<PyAny>) -> PyResult<(Vec<Property>, Sweep)> {
    let texts: Vec<Spelled<Property>> = option(options, "properties")?.unwrap_or_default();
    let mut properties: Vec<Property> = texts.into_iter().map(|it| it.0).collect();
    if let Some(path) = option::<PathBuf>(options, "props")? {
        properties.extend(Property::load(path).map_err(exception)?);
    }
    let mut constants = Sweep::default();
    for (name, values) in option::<Vec<(String, Numbers)>>(options, "const")?.unwrap_or_default() {
        constants.set(&name, values.values()?).map_err(exception)?;
    }
    Ok((properties, constants))
}

/// States for some nodes: pairs, or as the command line spells them.
#[derive(FromPyObject)]
enum Placing {
    Text(String),
    Pairs(Vec<(String, String)>),
}

/// What needs the model, or takes time, to be read: the start, and observations.
pub struct Data {
    reading: TableOptions,
    history: Option<Table>,
    at: Option<String>,
    placing: Option<Placing>,
    against: Option<Table>,
}

impl Data {
    pub fn new(options: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self {
            reading: reading(options)?,
            history: table(options, "from_")?,
            at: option(options, "at")?,
            placing: option(options, "start")?,
            against: table(options, "against")?,
        })
    }

    pub fn against(&self, model: &Model, context: &Context) -> Result<Option<Observations>> {
        self.against.as_ref().map(|table| Observations::read_for(model, table, &self.reading, context)).transpose()
    }

    pub fn start(&self, model: &Model, context: &Context) -> Result<Start> {
        let mut start = match (&self.history, &self.at) {
            (Some(table), at) => {
                let observations = Observations::read_for(model, table, &self.reading, context)?;
                let row = at.as_ref().map(|time| observations.row_at(time)).transpose()?;
                ioanet::replay(model, &observations, row, context)?
            }
            (None, Some(_)) => return Err(Error::input("`at` is a time in `from_`").help("give the observations too")),
            (None, None) => Start::default(),
        };
        match &self.placing {
            Some(Placing::Text(text)) => start.amend(model, text)?,
            Some(Placing::Pairs(pairs)) => {
                start.assign(model, pairs.iter().map(|(node, state)| (&**node, &**state)))?
            }
            None => {}
        }
        Ok(start)
    }
}
