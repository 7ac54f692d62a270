//! The report: one HTML page with no script and nothing to fetch. Its template escapes all text but our own SVG.

use askama::Template;

use super::{Picture, answers};
use crate::check::Checked;
use crate::data::Score;
use crate::model::{Model, Summary, TemplateSummary, show};
use crate::study::Demo;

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
    /// The model's score on observations.
    pub fit: Option<Score>,
    /// Other pictures, which come first.
    pub pictures: Vec<Picture>,
}

impl<'a> Report<'a> {
    /// A report of the model alone.
    pub fn new(title: &str, model: &'a Model) -> Self {
        Self { title: title.into(), model, answers: Checked::default(), fit: None, pictures: Vec::new() }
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
            charts: answers::charts(&self.answers).chain(answers::fits(&self.answers)).collect(),
            sections: sections.collect(),
        };
        page.render().expect("the page is written to memory")
    }
}

impl Demo {
    /// The report of the learned templates on the other network, with the true and the learned curve.
    pub fn report(&self) -> Report<'_> {
        Report {
            answers: self.curves.clone(),
            ..Report::new("The social study, learned and moved to a new network", &self.moved)
        }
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
