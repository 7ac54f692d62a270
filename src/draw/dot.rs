//! The whole of a model as source for Graphviz: a cluster for the network, and one for each template.

use std::fmt::{self, Display, Write};

use super::canvas::{colour, tint};
use super::diagram::Arrow;
use crate::model::summary::brief;
use crate::model::{Model, StateId, Template};

/// Lines of text as one quoted label. Graphviz would read both `\N` and `&amp;` as something else.
fn label(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let escape = |line: &str| {
        line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
    };
    format!("\"{}\"", lines.into_iter().map(|line| escape(line.as_ref())).collect::<Vec<_>>().join("\\n"))
}

fn paint(hue: usize) -> String {
    format!("color=\"{}\", fillcolor=\"{}\"", colour(hue), tint(colour(hue), 0.16))
}

/// The model in the DOT language.
pub fn dot(model: &Model) -> impl Display {
    fmt::from_fn(|f| {
        let network = &model.network;
        writeln!(f, "digraph ioanet {{\n  rankdir=LR; fontname=Helvetica;")?;
        writeln!(f, "  node [shape=box, style=\"rounded,filled\", fontname=Helvetica];")?;
        writeln!(
            f,
            "  edge [fontname=Helvetica, fontsize=10];\n  subgraph cluster_network {{\n    label=\"network\";"
        )?;
        for id in network.ids() {
            let lines = label([network.name(id), &format!("({})", model.template_of(id).name)]);
            writeln!(f, "    n{} [label={lines}, {}];", id.0, paint(network.node(id).template.index()))?;
            network.sources(id).iter().try_for_each(|source| writeln!(f, "    n{} -> n{};", source.0, id.0))?;
            let mut shared = model.template_of(id).shared.iter();
            shared.try_for_each(|source| writeln!(f, "    n{} -> n{} [style=dotted];", source.0, id.0))?;
        }
        writeln!(f, "  }}")?;
        model.templates.iter().enumerate().try_for_each(|(number, template)| cluster(f, model, number, template))?;
        writeln!(f, "}}")
    })
}

fn cluster(f: &mut impl Write, model: &Model, t: usize, template: &Template) -> fmt::Result {
    writeln!(f, "  subgraph cluster_t{t} {{\n    label={};", label([format!("template {}", template.name)]))?;
    writeln!(f, "    t{t}_start [shape=point];")?;
    for &(to, p) in &template.initial {
        writeln!(f, "    t{t}_start -> t{t}_{} [label={}];", to.0, label([brief(p)]))?;
    }
    for (index, state) in template.states.iter().enumerate() {
        let lines = [&*state.name, &model.symbols[state.output]];
        let lines = label(&lines[..if lines[0] == lines[1] { 1 } else { 2 }]);
        writeln!(f, "    t{t}_{index} [label={lines}, {}];", paint(state.output.index()))?;
        for arrow in Arrow::leaving(model, template, StateId::new(index)) {
            let style = if arrow.guessed { ", style=dashed" } else { "" };
            writeln!(f, "    t{t}_{index} -> t{t}_{} [label={}{style}];", arrow.to.0, label(arrow.lines()))?;
        }
    }
    writeln!(f, "  }}")
}
