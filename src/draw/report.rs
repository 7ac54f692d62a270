//! The report: one HTML page with no script and nothing to fetch. Its template escapes all text but our own SVG.

use askama::Template;

use super::Picture;
use crate::check::Checked;
use crate::model::{Model, Summary, TemplateSummary, show};

/// The most templates, rows of a template and answers that the page holds.
const TEMPLATES: usize = 24;
const ROWS: usize = 600;
const ANSWERS: usize = 1000;

/// What a report is made from.
#[derive(Clone, Debug)]
pub struct Report<'a> {
    /// Its heading.
    pub title: String,
    /// The model.
    pub model: &'a Model,
    /// Answers about the model.
    pub answers: Checked,
    /// Other pictures, which come first.
    pub pictures: Vec<Picture>,
}

impl<'a> Report<'a> {
    /// A report of the model alone.
    pub fn new(title: &str, model: &'a Model) -> Self {
        Self { title: title.into(), model, answers: Checked::default(), pictures: Vec::new() }
    }

    /// The page.
    pub fn html(&self) -> String {
        let (model, summary) = (self.model, show(self.model));
        let sections =
            model.templates.iter().zip(summary.templates.values()).take(TEMPLATES).map(|(template, summary)| {
                let picture = (summary.states > 0).then(|| Picture::of_template(model, template));
                let most_seen = summary.rows.iter().filter_map(|row| row.seen).fold(1.0, f64::max);
                Section { name: &template.name, summary, picture, most_seen }
            });
        let page = Page {
            report: self,
            summary: &summary,
            network: Picture::of_network(model),
            charts: Picture::of_sweeps(&self.answers),
            sections: sections.collect(),
        };
        page.render().expect("the page is written to memory")
    }
}

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report<'a>,
    summary: &'a Summary,
    network: Picture,
    charts: Vec<Picture>,
    sections: Vec<Section<'a>>,
}

struct Section<'a> {
    name: &'a str,
    summary: &'a TemplateSummary,
    picture: Option<Picture>,
    most_seen: f64,
}
