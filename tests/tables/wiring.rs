use ioanet::data::{Table, Wiring, training_set};
use ioanet::{Context, Model, Result};
use itertools::Itertools;

use crate::{assert_says, file, noting};

const DRIVEN: &str = r#"format = 1
[templates.person]
aggregate = { kind = "count", of = ["ill"], bins = "none < 1 <= some" }
shared = ["weather"]
initial = "ill"
states = { ill = "ill" }
transitions = [{ from = "ill", to = "ill" }]
[templates.regime]
initial = "cold"
states = { cold = "cold" }
transitions = [{ from = "cold", to = "cold" }]
[nodes]
weather = { template = "regime", hidden = true }
a = { template = "person", inputs = ["b", "c"] }
b = { template = "person", inputs = ["a"] }
c = { template = "person" }
"#;

/// Calls `job` with the wiring of these tables; an empty text is no table.
fn wired<T>(edges: &str, nodes: &str, undirected: bool, job: impl FnOnce(&Wiring) -> T) -> T {
    let files = [edges, nodes].map(|text| (!text.is_empty()).then(|| file(text)));
    let [edges, nodes] = files.each_ref().map(|file| file.as_ref().map(Table::from));
    job(&Wiring { edges, nodes, undirected })
}

fn spelled(model: &Model) -> String {
    let network = &model.network;
    let sources = |node| network.sources(node).iter().map(|&source| network.name(source)).join(",");
    network
        .ids()
        .map(|node| format!("{}:{}({})", network.name(node), model.template_of(node).name, sources(node)))
        .join(" ")
}

fn rewired(model: &str, edges: &str, nodes: &str, undirected: bool) -> (Result<String>, String) {
    let model: Model = model.parse().unwrap();
    let rewire = |wiring: &Wiring| noting(|context| model.rewire(wiring, &Default::default(), context));
    let (model, notes) = wired(edges, nodes, undirected, rewire);
    // What is saved must load again as it is.
    let reloaded = model.map(|model| model.to_string().parse().unwrap());
    (reloaded.map(|model| spelled(&model)), notes)
}

#[test]
fn edges_alone_name_the_nodes_and_the_driver_stays() {
    let (network, notes) = rewired(DRIVEN, "Source;Target;weight\n007;b;1\nb;b;1\n007;b;2\n", "", false);
    assert_eq!(network.unwrap(), "b:person(007,b) 007:person() weather:regime()");
    assert!(notes.contains("1 repeated edge"), "{notes}");
    let (network, notes) = rewired(DRIVEN, "source,target\nc,a\na,b\nb,b\n", "", true);
    assert_eq!(network.unwrap(), "a:person(c,b) b:person(a,b) c:person(a) weather:regime()");
    assert_eq!(notes, "");
}

#[test]
fn nodes_alone_keep_the_edges_among_them() {
    let (network, _) = rewired(DRIVEN, "", "node,height\nc,1\na,2\nnew one,3\n", false);
    assert_eq!(network.unwrap(), "c:person() a:person(c) new one:person() weather:regime()");
}

#[test]
fn a_label_whose_node_is_gone_is_saved_as_a_comment() {
    let model: Model = format!("{DRIVEN}[labels]\nboth = '''a=ill &\nb=ill'''\none = 'a=ill'\n").parse().unwrap();
    let rewire = |wiring: &Wiring| model.rewire(wiring, &Default::default(), &Context::default());
    let text = wired("", "node\na\n", false, rewire).unwrap().to_string();
    assert!(text.contains("# b=ill") && text.parse::<Model>().unwrap().labels.keys().eq(["one"]), "{text}");
}

#[test]
fn a_list_of_nodes_gives_templates() {
    let social = include_str!("../../examples/social/model.toml");
    let (network, _) = rewired(social, "source,target\nu5,x\n", "node,template\nx,sharer\nu5,\nu1,reader\n", false);
    assert_eq!(network.unwrap(), "x:sharer(u5) u5:reader() u1:reader()");
    assert_says(rewired(social, "source,target\nu1,u2\nu1,x\n", "", false).0, &["\"x\"", ":3", "--nodes"]);
    assert_says(rewired(social, "", "node,template\nx,sharrer\n", false).0, &[":2", "did you mean \"sharer\""]);
    assert_says(rewired(social, "", "node,template\nx,sharer\nx,reader\n", false).0, &["two templates"]);
    assert_says(rewired(social, "source,target\nu1,u2\n", "node\nu1\n", false).0, &["\"u2\"", ":2"]);
    assert_says(rewired(social, "u1,u2\nu2,u3\n", "", false).0, &["source and target"]);
}

#[test]
fn wiring_that_the_templates_cannot_take_is_refused() {
    let rainfall = include_str!("../../examples/rainfall/model.toml");
    assert_says(rewired(rainfall, "source,target\na,b\nb,a\nb,b\n", "", false).0, &["\"b\"", "2 parts"]);
    assert_says(rewired(DRIVEN, "source,target\nweather,a\n", "", false).0, &["hidden"]);
}

#[test]
fn the_network_to_learn_comes_from_the_columns_or_the_list() {
    let table = file("time,A,B,C\n0,x,y,z\n");
    let learnable = |edges, nodes| {
        let read = |wiring: &Wiring| {
            training_set(&Table::from(&table), None, wiring, &Default::default(), &Context::default())
        };
        wired(edges, nodes, false, read)
            .map(|(model, observations)| format!("{} / {}", spelled(&model), crate::spelled(&observations)))
    };
    assert_eq!(learnable("source,target\na,B\n", "").unwrap(), "a:node() B:node(a) C:node() / B: y; C: z; a: x");
    assert_eq!(learnable("source,target\nA,C\n", "node,template\nC,t\nA,u\n").unwrap(), "C:t(A) A:u() / A: x; C: z");
    let learn =
        |wiring: &Wiring| noting(|it| training_set(&Table::from(&table), None, wiring, &Default::default(), it));
    assert!(wired("source,target\nA,B\n", "", false, learn).1.contains("\"C\""));
    assert_says(learnable("source,target\nA,B\nD,B\n", ""), &["\"D\"", "not in the observations", ":3"]);
}
