//! Identifiers for tools that take only ASCII words, and the labels that both PRISM and DRN files carry.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::context::Context;
use crate::error::Result;
use crate::model::{Condition, Model, Resolver};
use crate::syntax::{Constants, quoted};

/// Makes words of letters, digits and `_`, no two alike in any case.
#[derive(Default)]
pub struct Identifiers(FxHashMap<String, usize>);

impl Identifiers {
    /// A new word that recalls `name`. A caller's prefix keeps it from being a keyword.
    pub fn make(&mut self, name: &str) -> String {
        let plain = name.nfd().filter(|&c| !is_combining_mark(c)).take(60);
        let stem: String = plain.map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
        let mut word = stem.clone();
        while self.0.contains_key(&word.to_lowercase()) {
            let uses = self.0.entry(stem.to_lowercase()).or_default();
            *uses += 1;
            word = format!("{stem}_{uses}");
        }
        self.0.insert(word.to_lowercase(), 1);
        word
    }
}

/// The label of every state but the one before an extra first step.
pub const STARTED: &str = "started";

/// The memory of a label, with its identifier and its entry in [`Labels::all`].
const LABEL_BYTES: f64 = 400.0;

/// A label of the exported file.
pub struct Label {
    pub name: String,
    /// What it stands for, on one line.
    pub meaning: String,
}

/// The conditions that have labels. None of them holds before an extra first step.
pub struct Labels {
    pub all: IndexMap<Condition, Vec<Label>, FxBuildHasher>,
    identifiers: Identifiers,
}

impl Labels {
    /// A label for each output of each node, and the model's own.
    pub fn new(model: &Model, context: &Context) -> Result<Self> {
        let mut labels = Self { all: IndexMap::default(), identifiers: Identifiers::default() };
        let outputs: Vec<_> = model.templates.iter().map(|template| template.outputs()).collect();
        let outputs_of = |node| &outputs[model.network.node(node).template.index()];
        let count: usize = model.network.ids().map(|node| outputs_of(node).len()).sum();
        context.afford(LABEL_BYTES * count as f64, "a label for each output of each node")?;
        for node in model.network.ids() {
            for &output in outputs_of(node) {
                let (name, shown) = (model.network.name(node), &model.symbols[output]);
                let meaning = format!("{}={}", quoted(name), quoted(shown));
                labels.add(Condition::Is(node, output), &format!("o_{name}_{shown}"), &meaning);
            }
        }
        let mut resolver = Resolver::new(model);
        for (name, label) in &model.labels {
            // One that needs constants, or nodes that rewiring has removed, is no condition by itself.
            if let Ok(condition) = resolver.condition(&label.formula, &label.source, &Constants::new()) {
                labels.add(condition, &format!("l_{name}"), &format!("\"{name}\""));
            }
        }
        Ok(labels)
    }

    fn add(&mut self, condition: Condition, name: &str, meaning: &str) {
        let label = Label { name: self.identifiers.make(name), meaning: meaning.replace(char::is_control, " ") };
        self.all.entry(condition).or_insert_with(|| Vec::with_capacity(1)).push(label);
    }

    /// Gives a condition of a property a label, unless it has one.
    pub fn require(&mut self, condition: &Condition) {
        if !self.all.contains_key(condition) && !matches!(condition, Condition::Constant(_)) {
            self.add(condition.clone(), "condition", "part of a property");
        }
    }

    /// How a property spells `condition`. One without a label holds nowhere.
    pub fn atom(&self, condition: &Condition, shifted: bool) -> String {
        match (condition, self.all.get(condition)) {
            (Condition::Constant(true), _) if shifted => format!("\"{STARTED}\""),
            (Condition::Constant(true), _) => "true".into(),
            (_, Some(labels)) => format!("\"{}\"", labels[0].name),
            // Storm's LTL checker takes `!(false)` for the name of a label.
            (_, None) => format!("(\"{STARTED}\" & !\"{STARTED}\")"),
        }
    }
}
