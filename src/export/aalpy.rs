//! Templates as the DOT files from which AALpy loads an MDP.
//!
//! AALpy reads such a file line by line, with no notion of an escape. What it would misread in a name is therefore
//! percent-encoded, and `urllib.parse.unquote` gives the name back.

use std::io::Write;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::names::Identifiers;
use super::{ExportOptions, Exported};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::files::{self, WriteError};
use crate::limits;
use crate::model::{Model, Next, Part, Start, Symbol, Template};

/// The input of a template that has none, and the output of the state that draws the initial one.
const STEP: &str = "step";
const START: &str = "%start";

/// For each length of input, the symbols that can come at each position.
type Alphabets = IndexMap<usize, Vec<IndexSet<Symbol>>>;

pub fn write(model: &Model, path: &Path, options: &ExportOptions, context: &Context) -> Result<Exported> {
    if !options.properties.is_empty() || options.start != Start::default() {
        return Err(Error::input("an AALpy file holds a template, with no properties and no start but its own")
            .help("use --to prism or --to drn for those"));
    }
    let is_chosen = |it: &Template| options.template.as_ref().map_or(!it.states.is_empty(), |name| *name == it.name);
    let chosen = model.templates.iter().zip(alphabets(model)).filter(|(template, _)| is_chosen(template)).collect_vec();
    if chosen.is_empty() {
        let name = options.template.as_deref().unwrap_or_default();
        let names = model.templates.iter().map(|template| &template.name);
        return Err(Error::input(format!("the model has no template {name:?}")).suggest(name, names));
    }
    let (mut exported, mut identifiers) = (Exported::default(), Identifiers::default());
    for (template, alphabets) in chosen {
        let inputs = inputs(template, &alphabets)?;
        let file = match exported.files.is_empty() {
            true => path.into(),
            false => path.with_extension(format!("{}.dot", identifiers.make(&template.name))),
        };
        files::replace(&file, |out| automaton(out, model, template, &inputs, context))?;
        exported.shifted |= template.initial.len() > 1;
        exported.files.push(file);
        exported.templates.push(template.name.clone());
    }
    Ok(exported)
}

/// For each template, what its rows name and what the wiring can deliver.
fn alphabets(model: &Model) -> Vec<Alphabets> {
    let mut all = vec![Alphabets::new(); model.templates.len()];
    let mut add = |template: usize, parts: &[&[Symbol]]| {
        let positions = all[template].entry(parts.len()).or_insert_with(|| vec![IndexSet::new(); parts.len()]);
        positions.iter_mut().zip(parts).for_each(|(position, symbols)| position.extend(*symbols));
    };
    let outputs = model.templates.iter().map(Template::outputs).collect_vec();
    for node in model.network.ids() {
        let parts = model.parts(node).map(|part| match part {
            Part::Output(source) => &outputs[model.network.node(source).template.index()][..],
            Part::Bin(aggregate) => &aggregate.names[..],
        });
        add(model.network.node(node).template.index(), &parts.collect_vec());
    }
    for (index, template) in model.templates.iter().enumerate() {
        for row in template.rows().filter(|row| !row.on.is_empty()) {
            add(index, &row.on.chunks(1).collect_vec());
        }
    }
    all
}

fn inputs(template: &Template, alphabets: &Alphabets) -> Result<Vec<Vec<Symbol>>> {
    let count: f64 =
        alphabets.values().map(|positions| positions.iter().map(|it| it.len() as f64).product::<f64>()).sum();
    let limit = limits::EXPLICIT_STATES;
    if count > limit as f64 || count * template.states.len() as f64 > limits::EXPLICIT_TRANSITIONS as f64 {
        return Err(Error::limit(format!("the template {:?} has too many inputs to list: {count:.0}", template.name))
            .help("give it an aggregate, or export --to prism, which needs no list"));
    }
    let tuples = alphabets
        .values()
        .flat_map(|positions| positions.iter().map(|it| it.iter().copied()).multi_cartesian_product());
    Ok(if alphabets.is_empty() { vec![Vec::new()] } else { tuples.collect() })
}

fn automaton(
    out: &mut dyn Write,
    model: &Model,
    template: &Template,
    inputs: &[Vec<Symbol>],
    context: &Context,
) -> Result<(), WriteError> {
    let spell = |input: &Vec<Symbol>| match &input[..] {
        [] => STEP.into(),
        parts => parts.iter().map(|&symbol| encoded(&model.symbols[symbol])).join(","),
    };
    let spellings = inputs.iter().map(spell).collect_vec();
    writeln!(out, "digraph ioanet {{")?;
    for (index, state) in template.states.iter().enumerate() {
        writeln!(out, "s{index} [label=\"{}\"];", encoded(&model.symbols[state.output]))?;
    }
    for (index, state) in template.states.iter().enumerate() {
        context.proceed()?;
        let rows: FxHashMap<&[Symbol], _> = state.rows.iter().map(|row| (&row.on[..], &row.next)).collect();
        for (input, spelling) in inputs.iter().zip(&spellings) {
            let Some(next) = rows.get(&input[..]).or_else(|| rows.get(&[][..])) else { continue };
            for (to, p) in next.targets() {
                // AALpy's nondeterminism lies in the inputs, so a choice becomes one: the input, and the output chosen.
                let chosen = match next {
                    Next::Choice(_) => format!("/{}", encoded(&model.symbols[template.states[to].output])),
                    Next::Random(_) => String::new(),
                };
                writeln!(out, "s{index} -> s{} [label=\"{spelling}{chosen}:{p:?}\"];", to.0)?;
            }
        }
    }
    let first = match template.initial[..] {
        [(only, _)] => format!("s{}", only.0),
        _ => {
            writeln!(out, "start [label=\"{START}\"];")?;
            for (spelling, (to, p)) in spellings.iter().cartesian_product(&template.initial) {
                writeln!(out, "start -> s{} [label=\"{spelling}:{p:?}\"];", to.0)?;
            }
            "start".into()
        }
    };
    Ok(writeln!(out, "__start0 [label=\"\", shape=none];\n__start0 -> {first} [label=\"\"];\n}}")?)
}

fn encoded(name: &str) -> String {
    // AALpy turns an input of digits into a number, which would lose the zeros of 007.
    let odd_digits = name.chars().all(char::is_numeric) && !name.parse::<u64>().is_ok_and(|it| it.to_string() == name);
    let mut text = String::from(if name.is_empty() { "%" } else { "" });
    for (at, c) in name.char_indices() {
        let (before, rest) = name.split_at(at);
        let at_edge = at == 0 || rest.len() == c.len_utf8();
        let is_trap = c.is_control()
            || "\"%\\:,/{}".contains(c)
            || (c == '>' && before.ends_with('-'))
            || rest.starts_with("__start0")
            || (c.is_whitespace() && at_edge)
            || (odd_digits && at == 0);
        match is_trap {
            true => text.extend(rest[..c.len_utf8()].bytes().map(|byte| format!("%{byte:02X}"))),
            false => text.push(c),
        }
    }
    text
}
