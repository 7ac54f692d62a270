use ioanet::data::{Case, Table, TableOptions};
use ioanet::model::{Next, Node, Row, State, StateId, Template};
use ioanet::{Context, Length, Model, Observations, SimulateOptions};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{file, read, spelled};

/// A node for each name, which goes round all the names as its outputs.
fn cycle(names: &[&str]) -> Model {
    let mut model = Model::default();
    let states = names.iter().enumerate().map(|(index, name)| State {
        name: index.to_string(),
        output: model.symbols.intern(name),
        rows: vec![Row {
            on: vec![],
            next: Next::Random(vec![(StateId::new((index + 1) % names.len()), 1.0)]),
            seen: None,
        }],
    });
    model.templates.push(Template {
        states: states.collect(),
        initial: vec![(StateId(0), 1.0)],
        ..Template::default()
    });
    names.iter().for_each(|name| _ = model.network.add(name, Node::default()).unwrap());
    model
}

#[test]
fn what_simulate_writes_is_no_formula_and_reads_back() {
    let names = [
        "=1+1",
        "+x",
        "-x",
        "@x",
        "'=y",
        "''=y",
        "'s-Hertogenbosch",
        "-1",
        "NA",
        "time",
        "Run",
        "node",
        "output",
        "a,b",
        "a\"b",
        "a;b;c",
        "two\nlines",
        " padded",
        "Unnamed: 0",
        "# x",
        "007",
        "é",
    ];
    let (model, table, context) = (cycle(&names), file(""), Context::default());
    let options = SimulateOptions { length: Length::Fixed(names.len() as u32), ..SimulateOptions::default() };
    ioanet::simulate_to(&model, &table, &options, &context).unwrap();
    for record in csv::ReaderBuilder::new().has_headers(false).from_path(&table).unwrap().records() {
        assert!(record.unwrap().iter().all(|cell| cell == "-1" || !cell.starts_with(['=', '+', '-', '@'])));
    }
    let expected = spelled(&ioanet::simulate(&model, &options, &context).unwrap());
    assert_eq!(spelled(&Observations::read(&Table::from(&table), &Default::default(), &context).unwrap()), expected);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::with_cases(1500) })]

    #[test]
    fn any_text_gives_a_whole_table_or_an_error(
        header in "(run,|time,|node,output,|,|a,|\n){0,4}b\n",
        body in "([0-9]{1,3}|9{18}|-|2020-01-0[1-9]|1/2/20|[,,,;\"\n\n\r. xé]){0,30}",
    ) {
        let options = TableOptions { case: Some(Case::Keep), ..TableOptions::default() };
        if let Ok(observations) = read(header + &body, &options) {
            prop_assert_eq!(observations.cells.len(), observations.rows() * observations.nodes.len());
            prop_assert!(observations.runs.iter().all(|run| !run.rows.is_empty()));
            prop_assert!(!spelled(&observations).is_empty());
        }
    }
}
