//! A large model file is read in pieces, in a small part of the memory that its TOML tree would take.

use ioanet::{Context, Model, Result};
use itertools::Itertools;

const SIZE: usize = 4000;

/// A ring with a template for each node. Each has an output of its own, and listens for that of the one before.
fn ring(node: impl Fn(usize, usize) -> String) -> String {
    let before = |at: usize| (at + SIZE - 1) % SIZE;
    let template = |at: usize| {
        format!(
            "[templates.\"t.{at}\"]\nshared = ['n0']\ninitial = 'a'\ntransitions = [\n\
             {{ from = 'a', on = ['o{}', 'o0'], to = 'a' }},\n]\n[templates.\"t.{at}\".states]\na = 'o{at}'\n",
            before(at)
        )
    };
    let (templates, nodes) = ((0..SIZE).map(template).join(""), (0..SIZE).map(|at| node(at, before(at))).join(""));
    format!("format = 1\n{templates}[nodes]\n{nodes}[labels]\nlast = 'n{0}=o{0}'\n", SIZE - 1)
}

fn inline(at: usize, before: usize) -> String {
    format!("n{at} = {{ template = 't.{at}', inputs = ['n{before}'] }}\n")
}

fn load_in_pieces(text: &str) -> Result<Model> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Model::load_with(&file, &Context::default().with_memory(15 * text.len() as u64))
}

#[test]
fn its_pieces_join_into_the_model() {
    let tables = |at, before| format!("[nodes.n{at}]\ntemplate = 't.{at}'\ninputs = 'n{before}'\n");
    let model = load_in_pieces(&ring(inline)).unwrap();
    for (at, node) in model.network.ids().enumerate() {
        let (template, before) = (model.template_of(node), (at + SIZE - 1) % SIZE);
        assert_eq!(model.network.name(model.network.sources(node)[0]), format!("n{before}"));
        assert_eq!(model.symbols[template.states[0].output], format!("o{at}"));
        assert_eq!(model.spell_input(&template.states[0].rows[0].on), format!("[\"o{before}\", \"o0\"]"));
    }
    assert_eq!(model.network.len(), SIZE);
    for text in [ring(tables), ring(inline).replace('\n', "\r\n"), model.to_string()] {
        assert_eq!(load_in_pieces(&text).unwrap(), model);
    }
}

#[test]
fn a_fault_in_a_late_piece_is_named_at_its_line() {
    for (right, wrong, words) in [
        ("on = ['o3000', 'o0'], to = 'a'", "on = ['o3000', 'o0'], to = 'b'", "no state \"b\""),
        ("on = ['o3000', 'o0']", "on = ['o3000', 'o1']", "has no row for"),
        ("on = ['o3000', 'o0']", "on = ['o30000', 'o0']", "no template has the output"),
        ("inputs = ['n3000']", "inputs = ['m3000']", "did you mean \"n3000\""),
        ("n3500 = {", "n7 = { hidden = false,", "stands twice"),
        ("template = 't.3500'", "template = t.3500", "not valid TOML"),
        ("'n3999=o3999'", "'n3999=o1'", "has no output"),
    ] {
        let text = ring(inline).replacen(right, wrong, 1);
        let line = 1 + text.lines().position(|line| line.contains(wrong)).unwrap();
        let error = load_in_pieces(&text).unwrap_err().to_string();
        assert!(error.contains(words) && error.contains(&format!(":{line}:")), "{line}: {error}");
    }
}

#[test]
fn the_tables_of_a_template_may_stand_far_apart() {
    let states = "[templates.\"t.0\".states]\na = 'o0'\n";
    let apart = ring(inline).replace(states, "") + states;
    assert_eq!(apart.parse::<Model>().unwrap(), ring(inline).parse::<Model>().unwrap());
}
