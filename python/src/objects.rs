//! The library's models, results and pictures, as Python holds them.

use std::any::Any;
use std::fmt::Display;
use std::path::PathBuf;

use ioanet::{Forecast, Influence};
use pyo3::prelude::*;
use serde::Serialize;

use crate::frames::{self, Column};
use crate::inputs::{reading, wiring};
use crate::job::{exception, run};

#[pyclass(frozen, module = "ioanet._core")]
pub struct Model(pub ioanet::Model);

#[pymethods]
impl Model {
    #[new]
    fn parse(py: Python, text: &str) -> PyResult<Self> {
        py.detach(|| text.parse()).map(Self).map_err(exception)
    }

    fn __getnewargs__(&self, py: Python) -> (String,) {
        (self.text(py),)
    }

    #[staticmethod]
    fn load(job: &Bound<PyAny>, path: PathBuf) -> PyResult<Self> {
        run(job, |context| ioanet::Model::load_with(path, context)).map(Self)
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(exception)
    }

    fn text(&self, py: Python) -> String {
        py.detach(|| self.0.to_string())
    }

    fn rewire(&self, job: &Bound<PyAny>, options: &Bound<PyAny>) -> PyResult<Self> {
        let (wiring, reading) = (wiring(options)?, reading(options)?);
        run(job, |context| self.0.clone().rewire(&wiring, &reading, context)).map(Self)
    }

    /// Each node with its template.
    fn nodes(&self) -> Vec<(&str, &str)> {
        self.0.network.ids().map(|node| (self.0.network.name(node), &*self.0.template_of(node).name)).collect()
    }

    fn edges(&self) -> Vec<(&str, &str)> {
        self.0
            .network
            .edges()
            .map(|(source, target)| (self.0.network.name(source), self.0.network.name(target)))
            .collect()
    }

    fn summary(&self) -> Outcome {
        Outcome::new(ioanet::show(&self.0), None)
    }

    fn picture(&self, py: Python) -> Picture {
        Picture(py.detach(|| ioanet::Picture::of_model(&self.0)))
    }
}

#[pyclass(frozen, module = "ioanet._core")]
pub struct Picture(ioanet::Picture);

#[pymethods]
impl Picture {
    /// For unpickling.
    #[new]
    fn restore(state: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self(pythonize::depythonize(state)?))
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>,)> {
        Ok((pythonize::pythonize(py, &self.0)?,))
    }

    /// The picture as an SVG document.
    fn svg(&self) -> String {
        self.0.svg()
    }

    fn _repr_svg_(&self) -> String {
        self.svg()
    }

    /// The picture as the bytes of a PNG file.
    fn png(&self, py: Python) -> PyResult<Vec<u8>> {
        py.detach(|| self.0.png()).map_err(exception)
    }

    /// Writes an .svg or .png file.
    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(exception)
    }
}

/// What any result can be turned into.
trait Views: Any + Send + Sync {
    fn text(&self) -> String;
    fn data<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>>;
    fn picture(&self) -> Option<ioanet::Picture>;
}

type Draw<T> = Option<fn(&T) -> ioanet::Picture>;

impl<T: Display + Serialize + Send + Sync + 'static> Views for (T, Draw<T>) {
    fn text(&self) -> String {
        self.0.to_string().trim_end().into()
    }

    fn data<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize::pythonize(py, &self.0)?)
    }

    fn picture(&self) -> Option<ioanet::Picture> {
        self.1.map(|draw| draw(&self.0))
    }
}

/// A result. Its views are made on demand, since large ones cost more than the call did.
#[pyclass(frozen, module = "ioanet._core")]
pub struct Outcome(Box<dyn Views>);

impl Outcome {
    pub fn new<T: Display + Serialize + Send + Sync + 'static>(result: T, draw: Draw<T>) -> Self {
        Self(Box::new((result, draw)))
    }
}

#[pymethods]
impl Outcome {
    fn text(&self, py: Python) -> String {
        py.detach(|| self.0.text())
    }

    fn data<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.0.data(py)
    }

    /// The entries of a forecast or an influence.
    fn columns(&self, py: Python) -> Option<Vec<Column<'_>>> {
        py.detach(|| {
            let result: &dyn Any = &*self.0;
            let forecast = result.downcast_ref::<(Forecast, Draw<Forecast>)>().map(|it| frames::of_forecast(&it.0));
            forecast.or(result.downcast_ref::<(Influence, Draw<Influence>)>().map(|it| frames::of_influence(&it.0)))
        })
    }

    fn picture(&self, py: Python) -> Option<Picture> {
        py.detach(|| self.0.picture()).map(Picture)
    }
}
