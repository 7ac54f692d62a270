//! Models that are long, wide or slow, with closed forms.

use std::fmt::Write;

use ioanet::{CheckOptions, Context, Engine, ErrorKind, Model};

use crate::{assert_value, check_with, exactly};

/// One node that walks a line: `row` gives the row of each inner state. Its ends absorb.
fn line(length: usize, start: usize, row: impl Fn(usize) -> String) -> Model {
    let mut text = format!(
        "format = 1\n[nodes]\na = {{ template = \"t\" }}\n[templates.t]\ninitial = \"q{start}\"\ntransitions = [\n"
    );
    for at in 0..=length {
        let row = if at == 0 || at == length { format!("to = \"q{at}\"") } else { row(at) };
        writeln!(text, "{{ from = \"q{at}\", {row} }},").unwrap();
    }
    text += "]\n[templates.t.states]\n";
    for at in 0..=length {
        let output = if at == 0 {
            "low"
        } else if at == length {
            "high"
        } else {
            ["x", "y", "z"][at % 3]
        };
        writeln!(text, "q{at} = \"{output}\"").unwrap();
    }
    text.parse().unwrap()
}

/// Coins that stay heads with probability 0.7 and tails with 0.9. With `ring`, each copies the one before instead.
fn coins(count: usize, ring: bool) -> Model {
    let (heads, tails) = ("to = { h = 0.7, t = 0.3 }", "to = { h = 0.1, t = 0.9 }");
    let rows = match ring {
        true => ["h", "t"]
            .map(|it| format!("{{ from = '{it}', on = 'h', {heads} }}, {{ from = '{it}', on = 't', {tails} }}")),
        false => [format!("{{ from = 'h', {heads} }}"), format!("{{ from = 't', {tails} }}")],
    };
    let mut text = format!(
        "format = 1\n[templates.c]\ninitial = 'h'\nstates = {{ h = 'h', t = 't' }}\ntransitions = [{}]\n[nodes]\n",
        rows.join(", ")
    );
    for at in 0..count {
        let inputs = if ring { format!("'c{}'", (at + 1) % count) } else { String::new() };
        writeln!(text, "c{at} = {{ template = 'c', inputs = [{inputs}] }}").unwrap();
    }
    text.parse().unwrap()
}

/// The probability of heads after `steps`, in either kind of `coins`.
fn heads(steps: i32) -> f64 {
    0.25 + 0.75 * 0.6f64.powi(steps)
}

#[test]
fn a_line_of_100000_states_overflows_no_stack() {
    let forward = line(100_000, 1, |at| format!("to = \"q{}\"", at + 1));
    assert_value(&forward, "T=? [ F a=high ]", &exactly(), 99_999.0);
    assert_value(&forward, "P=? [ F<=99999 a=high ]", &exactly(), 1.0);
    assert_value(&forward, "P=? [ F G a=high ]", &exactly(), 1.0);
    let walk = line(100_000, 30_000, |at| format!("to = {{ q{} = 0.5, q{} = 0.5 }}", at - 1, at + 1));
    assert_value(&walk, "P=? [ F a=high ]", &exactly(), 0.3);
    assert_value(&walk, "T=? [ F (a=high | a=low) ]", &exactly(), 30_000.0 * 70_000.0);
    let steered = line(100_000, 30_000, |at| format!("choose = [\"q{}\", \"q{}\"]", at - 1, at + 1));
    assert_value(&steered, "Tmin=? [ F a=high ]", &exactly(), 70_000.0);
    assert_value(&steered, "Pmin=? [ F (a=high | a=low) ]", &exactly(), 0.0);
}

#[test]
fn a_spreading_walk_keeps_its_value_over_a_long_bound() {
    let walk = line(1200, 400, |at| format!("to = {{ q{} = 0.5, q{} = 0.5 }}", at - 1, at + 1));
    let mut mass = vec![0.0; 1201];
    mass[400] = 1.0;
    for _ in 0..20_000 {
        let moving = |at: usize| if at == 0 || at >= 1200 { 0.0 } else { mass[at] / 2.0 };
        let staying = |at: usize| if at == 0 || at == 1200 { mass[at] } else { 0.0 };
        mass = (0..=1200).map(|at| staying(at) + moving(at.max(1) - 1) + moving(at + 1)).collect();
    }
    assert_value(&walk, "P=? [ F<=20000 a=low ]", &exactly(), mass[0]);
}

#[test]
fn a_local_question_is_exact_on_a_large_ring() {
    let ring = coins(20_000, true);
    assert_value(&ring, "P=? [ X^9 c7=h ]", &CheckOptions::default(), heads(9));
    assert_value(&ring, "P=? [ X^5 (c7=h & c9000=h) ]", &CheckOptions::default(), heads(5).powi(2));
}

#[test]
fn counts_over_unconnected_nodes_convolve() {
    let p = heads(4);
    let at_most_one = (1.0 - p).powi(500) + 500.0 * p * (1.0 - p).powi(499);
    assert_value(&coins(500, false), "P=? [ X^4 count(h)<=1 ]", &exactly(), at_most_one);
    assert_value(&coins(500, false), "P=? [ G<=1 count(h)=500 ]", &exactly(), 0.7f64.powi(500));
}

#[test]
fn a_large_chain_is_solved_without_a_graph() {
    let ring = coins(13, true);
    assert_value(&ring, "S=? [ c0=h ]", &exactly(), 0.25);
    assert_value(&ring, "S=? [ count(h)=0 ]", &exactly(), 0.75f64.powi(13));
    assert_eq!(check_with(&ring, "P>=1 [ F count(t)=13 ]", &exactly()).unwrap().holds, Some(Some(true)));
    // A threshold at the value is refined on the graph, so the two methods must agree.
    for query in ["P=? [ c0=h U count(t)>=9 ]", "P=? [ count(h)>=3 W (c0=t & c5=t & c7=t) ]", "T=? [ F count(t)>=9 ]"] {
        let small = coins(10, true);
        let series = check_with(&small, query, &exactly()).unwrap();
        let graph = check_with(&small, &query.replace("=?", &format!(">={}", series.value)), &exactly()).unwrap();
        assert!(
            graph.upper - graph.lower < 1e-11 * graph.value && (series.lower..=series.upper).contains(&graph.value)
        );
    }
}

#[test]
fn a_large_mdp_gets_the_same_extremes_by_iteration_and_on_the_graph() {
    let steered = "[templates.s]\ninitial = 'h'\nstates = { h = 'h', t = 't' }\n\
        transitions = [{ from = 'h', on = 'h', to = 'h' }, { from = 'h', choose = ['h', 't'] }, { from = 't', to = { h = 0.5, t = 0.5 } }]";
    let text = coins(10, true).to_string().replace("c4 = { template = \"c\"", "c4 = { template = \"s\"");
    let model: Model = format!("{text}{steered}").parse().unwrap();
    for query in [
        "Pmax=? [ count(h)>=3 U c0=t ]",
        "Pmin=? [ count(h)>=3 W (c0=t & c5=t) ]",
        "Tmin=? [ F count(t)>=8 ]",
        "Tmax=? [ F count(t)>=8 ]",
    ] {
        let graph = check_with(&model, query, &CheckOptions { strategy: true, ..exactly() }).unwrap();
        assert!(graph.upper - graph.lower < 1e-11 * graph.value && graph.value.fract() != 0.0, "{graph:?}");
        assert_value(&model, query, &exactly(), graph.value);
    }
}

#[test]
fn threads_change_no_bit() {
    let (ring, asked) = (coins(18, true), ["P=? [ F<=6 count(t)>=15 ]".parse().unwrap()]);
    let value = |threads| {
        ioanet::check(&ring, &asked, &exactly(), &Context::default().with_threads(threads)).unwrap().results[0].value
    };
    assert_eq!(value(1), value(3));
}

#[test]
fn a_product_past_the_memory_is_refused_or_simulated() {
    let (ring, asked) = (coins(24, true), ["P=? [ F<=6 count(t)>=15 ]".parse().unwrap()]);
    let context = Context::default().with_memory(50_000_000);
    let error = ioanet::check(&ring, &asked, &exactly(), &context).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.remedy().unwrap().contains("--engine simulate"), "{error}");
    assert_eq!(
        ioanet::check(&ring, &asked, &CheckOptions::default(), &context).unwrap().results[0].engine,
        Engine::Simulate
    );
}

#[test]
fn a_property_past_a_limit_leaves_the_others_their_results() {
    let asked = ["S>=0.1 [ c0=h ]", "P=? [ X^2 c0=h ]"].map(|text| text.parse().unwrap());
    let checked = ioanet::check(&coins(80, true), &asked, &CheckOptions::default(), &Context::default()).unwrap();
    assert!(checked.any_short() && checked.results[0].value.is_nan() && checked.results[0].holds == Some(None));
    assert!((checked.results[1].value - heads(2)).abs() < 1e-12);
}

#[test]
fn a_result_says_how_far_it_leans_on_guessed_rows() {
    let model: Model = "format = 1
        [templates.t]
        initial = 'a'
        states = { a = 'a', b = 'b', c = 'c' }
        transitions = [
          { from = 'a', to = { a = 0.5, b = 0.2, c = 0.3 }, seen = 10 },
          { from = 'b', to = { a = 0.5, c = 0.5 }, seen = 0 },
          { from = 'c', to = 'c', seen = 4 },
        ]
        [nodes]
        n = { template = 't' }"
        .parse()
        .unwrap();
    for (asked, guessed) in
        [("P=? [ X n=c ]", 0.0), ("P=? [ F<=3 n=c ]", 0.3), ("P=? [ F n=c ]", 0.4), ("S=? [ n=c ]", 0.4)]
    {
        let found = check_with(&model, asked, &exactly()).unwrap().guessed.unwrap_or(0.0);
        assert!((found - guessed).abs() < 1e-9, "{asked}: {found}");
    }
}

fn within(megabytes: u64, model: &Model, property: &str, options: &CheckOptions) -> ioanet::Result<ioanet::Checked> {
    ioanet::check(model, &[property.parse()?], options, &Context::default().with_memory(megabytes * 1_000_000))
}

#[test]
fn a_long_bound_takes_no_memory() {
    let cycle: Model = "format = 1
        nodes.a.template = 't'
        [templates.t]
        initial = 'x'
        states = { x = 'x', y = 'y', z = 'z' }
        transitions = [{ from = 'x', to = 'y' }, { from = 'y', to = 'z' }, { from = 'z', to = 'x' }]"
        .parse()
        .unwrap();
    for (model, property, value) in [
        (&coins(3, true), "P=? [ X^5000000 c0=h ]", 0.25),
        (&coins(1, false), "P=? [ X^4000000 (c0=h U (c0=t & (X c0=t))) ]", 0.9),
        (&coins(1, false), "P=? [ F<=4000000 G<=3 c0=h ]", 1.0),
        (&cycle, "P=? [ (X^4999999 a=y) & (G<=3000000 F<=2 a=z) ]", 1.0),
        (&cycle, "P=? [ X^5000000 a=y ]", 0.0),
    ] {
        let found = within(1, model, property, &exactly()).unwrap().results[0].value;
        assert!((found - value).abs() < 1e-9, "{property}: {found}");
    }
}

#[test]
fn a_probability_too_small_for_floating_point_is_0_but_possible() {
    assert_value(&coins(1, false), "P=? [ G<=100000 c0=h ]", &exactly(), 0.0);
    assert_eq!(check_with(&coins(1, false), "P>0 [ G<=100000 c0=h ]", &exactly()).unwrap().holds, Some(Some(true)));
}

#[test]
fn any_formula_on_a_large_chain_needs_no_graph() {
    let ring = coins(15, true);
    for (property, value) in
        [("P=? [ (G F count(t)>=8) & (X^2 c0=h) ]", heads(2)), ("P=? [ (F G count(t)>=1) | (X c3=t) ]", 0.3)]
    {
        let found = within(20, &ring, property, &exactly()).unwrap().results.remove(0);
        assert!((found.value - value).abs() < 1e-7, "{property}: {found}");
    }
}

#[test]
fn a_bounded_conditional_on_an_mdp_keeps_no_copy_of_each_step() {
    let steered = line(300, 150, |at| match at % 2 {
        0 => format!("choose = [\"q{}\", \"q{}\"]", at - 1, at + 1),
        _ => format!("to = {{ q{} = 0.5, q{} = 0.5 }}", at - 1, at + 1),
    });
    let asked = "Pmax=? [ F<=10000 a=high || F<=10000 (a=high | a=low) ]";
    assert_eq!(within(10, &steered, asked, &exactly()).unwrap().results[0].value, 1.0);
}

#[test]
fn obligations_that_pile_up_are_refused_before_they_fill_the_memory() {
    for property in ["P=? [ G<=100 (c0=h => (X^60 c0=t)) ]", "P=? [ G<=3000 X^3000 c0=h ]"] {
        let error = within(250, &coins(1, false), property, &exactly()).unwrap_err();
        assert!(error.message().contains("automaton"), "{property}: {error}");
    }
}

#[test]
fn a_sweep_past_the_memory_is_refused() {
    let options = CheckOptions { constants: "L=1:100000".parse().unwrap(), ..exactly() };
    assert_eq!(within(10, &coins(1, false), "P=? [ X^L c0=h ]", &options).unwrap_err().kind(), ErrorKind::Limit);
}
