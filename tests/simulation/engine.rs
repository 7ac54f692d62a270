use ioanet::{CheckOptions, Context, Engine, ErrorKind, Model, Precision, Sampling};
use proptest::prelude::*;

use crate::{simulated, social, switches};

fn by_default(model: &Model, property: &str) -> ioanet::Result<ioanet::CheckResult> {
    simulated(model, property, Sampling::default(), &Context::default())
}

/// One node `w` that spells `word` over the letters a, b and c, and then repeats the last for ever.
fn speller(word: &[u8]) -> Model {
    let letters = word.iter().chain(&[0, 1, 2]).map(|&letter| char::from(b'a' + letter));
    let states: Vec<String> = letters.enumerate().map(|(i, letter)| format!("q{i} = '{letter}'")).collect();
    let rows = (0..states.len()).map(|i| format!("{{ from = 'q{i}', to = 'q{}' }}", (i + 1).min(word.len() - 1)));
    let (states, rows) = (states.join(", "), rows.collect::<Vec<_>>().join(", "));
    let template = format!("initial = 'q0'\nstates = {{ {states} }}\ntransitions = [{rows}]");
    format!("format = 1\nnodes.w = {{ template = 't' }}\n[templates.t]\n{template}").parse().unwrap()
}

fn formulas() -> impl Strategy<Value = String> {
    "w=[abc]".prop_recursive(4, 12, 2, |inner| {
        let bound = "(<=[0-9]|\\[[0-4],[4-9]\\]|>=[0-3]|)";
        prop_oneof![
            ("(!|X|X\\^[2-9])", inner.clone()).prop_map(|(operator, a)| format!("{operator} ({a})")),
            ("[FG]", bound, inner.clone()).prop_map(|(operator, bound, a)| format!("{operator}{bound} ({a})")),
            (inner.clone(), "[UWR]", bound, inner.clone())
                .prop_map(|(a, op, bound, b)| format!("({a}) {op}{bound} ({b})")),
            (inner.clone(), "(&|\\||<=>)", inner).prop_map(|(a, operator, b)| format!("({a}) {operator} ({b})")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    /// The exact engine reads formulas by progression, which shares no code with traces.
    #[test]
    fn one_certain_run_gets_the_verdict_of_the_exact_engine(
        word in prop::collection::vec(0..3u8, 1..30),
        formula in formulas(),
    ) {
        let (model, property) = (speller(&word), format!("P=? [ {formula} ]"));
        let exactly = CheckOptions { engine: Engine::Exact, ..Default::default() };
        let exact = ioanet::check(&model, &[property.parse().unwrap()], &exactly, &Context::default()).unwrap();
        let sampling = Sampling { precision: Precision { error: 0.2, confidence: 0.9 }, max_steps: 80, ..Default::default() };
        let found = simulated(&model, &property, sampling, &Context::default()).unwrap();
        match found.shortfall {
            Some(_) => prop_assert_eq!((found.lower, found.upper), (0.0, 1.0)),
            None => prop_assert_eq!(found.value, exact.results[0].value),
        }
    }
}

#[test]
fn a_sweep_gives_what_its_values_give_alone() {
    let (model, context) = (social(), Context::default());
    let options =
        CheckOptions { constants: "L=0:9:45".parse().unwrap(), engine: Engine::Simulate, ..Default::default() };
    let sweep = ioanet::check(&model, &["P=? [ F<=L u1=share ]".parse().unwrap()], &options, &context).unwrap();
    for result in sweep.results {
        let alone = by_default(&model, &format!("P=? [ F<={} u1=share ]", result.constants["L"])).unwrap();
        assert_eq!((result.value, result.lower, result.runs), (alone.value, alone.lower, alone.runs));
    }
}

#[test]
fn probabilities_below_sixteen_bits_are_not_rounded() {
    for p in [1e-6, 1e-5] {
        let found = by_default(&switches(1000, p, ""), "P=? [ X^100 count(on)>=1 ]").unwrap();
        assert!((found.value - (1.0 - (1.0f64 - p).powi(100_000))).abs() < 0.02, "{found}");
    }
}

#[test]
fn undecided_runs_widen_the_bounds() {
    let sampling = Sampling { max_steps: 2, ..Default::default() };
    let found = simulated(&switches(1, 0.5, ""), "P=? [ F c0=on ]", sampling, &Context::default()).unwrap();
    assert!((0.73..0.76).contains(&found.lower) && found.upper == 1.0, "{found}");
    assert!(found.shortfall.unwrap().contains("--max-steps"));
    assert!(by_default(&switches(1, 0.5, ""), "P=? [ F c0=on ]").unwrap().lower > 0.99);
}

#[test]
fn an_event_that_never_showed_keeps_an_upper_bound() {
    let found = by_default(&switches(1, 1e-9, ""), "P=? [ X c0=on ]").unwrap();
    assert!(found.value == 0.0 && (1e-9..=0.01).contains(&found.upper));
    let sampling = Sampling { relative_error: Some(0.1), ..Default::default() };
    let found = simulated(&switches(1, 1e-12, ""), "P=? [ X c0=on ]", sampling, &Context::default()).unwrap();
    assert!(found.upper > 1e-12 && found.shortfall.is_some() && !found.approximate);
}

#[test]
fn only_guesses_before_the_verdict_count() {
    let model = switches(1, 0.5, ", seen = 0");
    assert_eq!(by_default(&model, "P=? [ F<=9 c0=on ]").unwrap().guessed, None);
    assert!((by_default(&model, "P=? [ X^3 c0=on ]").unwrap().guessed.unwrap() - 0.75).abs() < 0.02);
}

#[test]
fn what_runs_cannot_answer_is_refused() {
    let chooser = "format = 1\nnodes.a.template = 't'\n[templates.t]\ninitial = 'x'\nstates = { x = 'x', y = 'y' }\n\
        transitions = [{ from = 'x', choose = ['x', 'y'] }, { from = 'y', to = 'y' }]";
    assert_eq!(by_default(&chooser.parse().unwrap(), "Pmax=? [ X a=y ]").unwrap_err().kind(), ErrorKind::Input);
    for property in ["T=? [ F c0=on ]", "S=? [ c0=on ]", "P=? [ X c0=on || c0=on ]"] {
        assert_eq!(by_default(&switches(1, 0.5, ""), property).unwrap_err().kind(), ErrorKind::Input, "{property}");
    }
}

/// A line of nodes, of which the first starts `on`. Each of the others may go on once the one before it is.
fn fuse(nodes: usize) -> Model {
    let nodes: String =
        (1..nodes).map(|i| format!("nodes.c{i} = {{ template = 't', inputs = ['c{}'] }}\n", i - 1)).collect();
    format!(
        "format = 1\nnodes.c0.template = 'lit'\n{nodes}
        [templates.lit]
        initial = 'on'
        states = {{ on = 'on', off = 'off' }}
        transitions = [{{ from = 'on', to = 'on' }}, {{ from = 'off', to = 'off' }}]
        [templates.t]
        initial = 'off'
        states = {{ off = 'off', on = 'on' }}
        transitions = [
          {{ from = 'off', on = 'on', to = {{ off = 0.5, on = 0.5 }} }}, {{ from = 'off', to = 'off' }}, {{ from = 'on', to = 'on' }},
        ]"
    )
    .parse()
    .unwrap()
}

#[test]
fn a_condition_of_probability_0_is_bad_input() {
    let sampling = Sampling { max_steps: 50, ..Default::default() };
    for given in ["count(on)>=2", "X^9 count(on)>=11", "F c0=off", "F<=40 (c2999=on | c0=off)", "X^5 (c2=on & c1=off)"]
    {
        let found =
            simulated(&fuse(3000), &format!("P=? [ X c1=on || {given} ]"), sampling.clone(), &Context::default());
        assert!(found.unwrap_err().message().contains("probability 0"), "{given}");
    }
}

#[test]
fn a_rare_condition_is_no_bad_input() {
    for given in ["X^40 c40=on", "(F<=40 count(on)>=41) & (G<=3 c0=on)"] {
        let found = by_default(&fuse(41), &format!("P=? [ X c1=on || {given} ]")).unwrap();
        assert!(found.shortfall.unwrap().contains("--relative-error") && (found.lower, found.upper) == (0.0, 1.0));
    }
}
