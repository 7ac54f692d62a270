//! Reads the trace files of AALpy (`o,i/o,…`) and jAlergia (`o,i,o,…`): one run of one automaton on each line.
//!
//! The traces become two columns. The node `input` shows at each step the input that the node `node` reads next. Its
//! template picks inputs uniformly, since a trace's inputs are the tester's choice and say nothing of the system.

use std::path::Path;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Code, MISSING, Observations, Run};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::files;
use crate::model::{Model, Next, Node, Row, State, StateId, Template, TemplateId};
use crate::syntax::normalised;

/// The network to learn from the trace file at `path`, and its observations.
pub fn read_traces(path: &Path, context: &Context) -> Result<(Model, Observations)> {
    let text = files::read_text(path)?;
    let traces = b"\n\r".map(|end| memchr::memchr_iter(end, text.as_bytes()).count()).into_iter().fold(1, usize::max);
    context.afford(4.0 * text.len() as f64 + 100.0 * traces as f64, "the traces")?;
    let lines =
        text.lines().flat_map(|line| line.split('\r')).map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
    let has_pairs = |(line, _): (&str, usize)| line.split(',').skip(1).all(|field| field.contains('/'));
    let is_paired = lines.clone().find(|(line, _)| line.contains(',')).is_some_and(has_pairs);
    let (mut names, mut inputs, mut outputs, mut runs) = (Names::default(), Vec::new(), Vec::new(), Vec::new());
    for (line, number) in lines {
        context.proceed()?;
        let place = |error: Error| error.at(format!("{}:{number}", path.display()));
        let (first, mut fields) = (outputs.len(), line.strip_suffix(',').unwrap_or(line).split(','));
        outputs.push(names.code(fields.next().unwrap_or_default()).map_err(place)?);
        while let Some(field) = fields.next() {
            let pair = if is_paired { field.split_once('/') } else { fields.next().map(|output| (field, output)) };
            let (input, output) = pair.ok_or_else(|| {
                place(Error::input(format!("the input {field:?} has no output after it")))
                    .help("write every line as output,input/output,… or every line as output,input,output,…")
            })?;
            inputs.push(names.code(input).map_err(place)?);
            outputs.push(names.code(output).map_err(place)?);
        }
        inputs.push(MISSING);
        runs.push(Run { name: number.to_string(), rows: first..outputs.len() });
    }
    if runs.len() == outputs.len() {
        return Err(Error::input("no trace has an input and a second output")
            .at(path.display().to_string())
            .help("write a trace on each line, with commas: output,input/output,…"));
    }
    let model = network(&names.known, &inputs, context)?;
    let nodes: IndexSet<String> = model.network.ids().map(|id| model.network.name(id).into()).collect();
    outputs.extend(inputs);
    let observations =
        Observations { nodes, outputs: names.known.into_iter().collect(), runs, cells: outputs, ..Default::default() };
    Ok((model, observations))
}

#[derive(Default)]
struct Names<'a> {
    known: IndexSet<String>,
    spellings: FxHashMap<&'a str, Code>,
}

impl<'a> Names<'a> {
    fn code(&mut self, spelling: &'a str) -> Result<Code> {
        if let Some(&code) = self.spellings.get(spelling) {
            return Ok(code);
        }
        if spelling.trim().is_empty() {
            return Err(Error::input("this trace has an empty input or output").help("remove the stray comma or slash"));
        }
        let index = self.known.insert_full(normalised(spelling.trim()).into()).0;
        let code = Code::try_from(index).ok().filter(|&code| code != MISSING).ok_or_else(|| {
            Error::limit(format!("the traces have more than the limit of {MISSING} inputs and outputs"))
                .help("map measurements to a few outputs first")
        })?;
        self.spellings.insert(spelling, code);
        Ok(code)
    }
}

fn network(names: &IndexSet<String>, inputs: &[Code], context: &Context) -> Result<Model> {
    let mut model = Model::default();
    model.templates.push(Template { name: "node".into(), ..Template::default() });
    let node = model.network.add("node", Node::default())?;
    let inputs = inputs.iter().unique().filter_map(|&code| names.get_index(code.into())).sorted().collect_vec();
    context.afford((inputs.len() as f64).powi(2) * 100.0, "a template for so many inputs")?;
    let initial = (0..inputs.len()).map(|state| (StateId::new(state), 1.0 / inputs.len() as f64)).collect_vec();
    let row = Row { on: Vec::new(), next: Next::Random(initial.clone()), seen: None };
    let state =
        |name: &String| State { name: name.clone(), output: model.symbols.intern(name), rows: vec![row.clone()] };
    let states = inputs.into_iter().map(state).collect();
    model.templates.push(Template { name: "input".into(), states, initial, ..Template::default() });
    let input = model.network.add("input", Node { template: TemplateId(1), ..Node::default() })?;
    model.network.connect(&[(input, node)]);
    Ok(model)
}
