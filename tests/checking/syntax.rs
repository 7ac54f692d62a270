//! The parsers: no panic on any text, and printing then parsing gives the same thing.

use ioanet::syntax::{Bound, Comparison, Counted, Formula, Integer, Name, Query};
use ioanet::{Bins, ErrorKind, Property, Sweep};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn name() -> impl Strategy<Value = Name> {
    "[a-c]{1,2}|[XFGUWRPST]|true|count|[0-9]{1,3}|[a é\"\\\\=|<./-]{0,4}".prop_map(|text| Name { text, span: 0..0 })
}

fn integer() -> impl Strategy<Value = Integer> {
    let constant =
        (prop::sample::select(vec![1, -1]), "[KL]").prop_map(|(sign, text)| (sign, Name { text, span: 0..0 }));
    (0..9i64, prop::collection::vec(constant, 0..2)).prop_map(|(base, constants)| Integer { base, constants })
}

fn formula() -> impl Strategy<Value = Formula> {
    let relation =
        || prop::sample::select(vec![Comparison::Less, Comparison::AtMost, Comparison::Equal, Comparison::AtLeast]);
    let test = || (name(), name()).prop_map(|(node, output)| Formula::Is(node, output));
    let counted = prop_oneof![
        name().prop_map(Counted::Output),
        prop::collection::vec(test(), 1..3).prop_map(Counted::Conditions)
    ];
    let count =
        (counted, relation(), integer()).prop_map(|(counted, relation, n)| Formula::Count(counted, relation, n));
    let atom = prop_oneof![test(), count, name().prop_map(Formula::Label), any::<bool>().prop_map(Formula::Constant)];
    atom.prop_recursive(4, 24, 2, move |inner| {
        let bound = prop_oneof![
            Just(Bound::None),
            (relation(), integer()).prop_map(|(relation, k)| Bound::Compared(relation, k)),
            integer().prop_map(|k| Bound::Between(Integer { base: 0, constants: Vec::new() }, k)),
        ];
        (0..11, bound, integer(), inner.clone(), inner).prop_map(|(kind, bound, steps, a, b)| match kind {
            0 => Formula::Not(a.into()),
            1 => Formula::And(vec![a, b]),
            2 => Formula::Or(vec![a, b]),
            3 => Formula::Implies([a, b].into()),
            4 => Formula::Iff([a, b].into()),
            5 => Formula::Next(steps, a.into()),
            6 => Formula::Finally(bound, a.into()),
            7 => Formula::Globally(bound, a.into()),
            8 => Formula::Until(bound, [a, b].into()),
            9 => Formula::WeakUntil(bound, [a, b].into()),
            _ => Formula::Release(bound, [a, b].into()),
        })
    })
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_printed_formula_parses_to_itself(formula in formula(), given in proptest::option::of(formula())) {
        let condition = given.as_ref().map_or(String::new(), |given| format!(" || {given}"));
        let property: Property = format!("P=? [ {formula}{condition} ]").parse().unwrap();
        prop_assert_eq!(property.to_string().parse::<Property>().unwrap().query, property.query.clone());
        prop_assert_eq!(property.query, Query::Probability { formula, given });
    }

    #[test]
    fn any_text_gives_a_value_or_an_error(text in "(P=\\? \\[|[XFGUWR]|[ ()\\[\\]!&|=<>^,\"\\\\?:;#\n-]|//|count|a=b|é|“|[0-9.]{1,21}){0,16}") {
        for text in [text.clone(), format!("P=? [ {text} ]"), format!("a < 1 <= {text}"), format!("L={text}")] {
            let errors = [Property::parse_all("file", &text).err(), text.parse::<Bins>().err(), text.parse::<Sweep>().err()];
            prop_assert!(errors.iter().flatten().all(|error| !error.to_string().is_empty() && error.message().len() < 300));
        }
    }

    #[test]
    fn printed_bins_parse_to_themselves(names in prop::collection::hash_set("[a é<=\"\\\\/0-9]{1,4}", 2..5), first in -1e9..1e9, side: bool) {
        let edges = (1..names.len()).map(|at| (first + at as f64, side ^ (at % 2 == 0))).collect();
        let bins = Bins::new(names.into_iter().collect(), edges).unwrap();
        prop_assert_eq!(bins.to_string().parse::<Bins>().unwrap(), bins);
    }
}

#[test]
fn precedence_is_that_of_prism() {
    for (written, meant) in [
        ("F a=x & b=y", "F (a=x & b=y)"),
        ("!a=x | b=y & c=z => d=w", "((!(a=x)) | (b=y & c=z)) => d=w"),
        ("a=x & b=y U c=z | d=w", "(a=x & b=y) U (c=z | d=w)"),
        ("F a=x U G b=y", "(F a=x) U (G b=y)"),
        ("G (a=x => F<=3 b=y)", "G (a=x => (F<=3 (b=y)))"),
        ("F=3 F=3", "F=3 (\"F\"=\"3\")"),
        ("F=on U U=on", "(\"F\"=on) U (\"U\"=on)"),
        ("X^2 8336=ill", "X^2 (\"8336\"=ill)"),
    ] {
        let [written, meant] =
            [written, meant].map(|text| format!("P=? [ {text} ]").parse::<Property>().unwrap().query);
        assert_eq!(written, meant);
    }
}

#[test]
fn what_reads_two_ways_is_refused_with_both() {
    for (written, remedy) in [
        ("a=x U b=y U c=z", "write `(a=x U b=y) U c=z` or `a=x U (b=y U c=z)`"),
        ("a=x => b=y => c=z", "write `(a=x => b=y) => c=z` or `a=x => (b=y => c=z)`"),
        ("G<=2 a=x | X b=y", "write `(G<=2 a=x) | (X b=y)` or `G<=2 (a=x | (X b=y))`"),
    ] {
        assert_eq!(format!("P=? [ {written} ]").parse::<Property>().unwrap_err().remedy(), Some(remedy));
    }
}

#[test]
fn a_file_has_names_comments_and_lines_in_its_errors() {
    let text = "// first\r\n\"wet days\": S=? [ a=rain ]; # why not\r\nsoon: P>=0.5 [ F<=3 // soon\r\n a=rain ]\r\n";
    let names: Vec<_> = Property::parse_all("my.props", text).unwrap().into_iter().map(|it| it.name.unwrap()).collect();
    assert_eq!(names, ["wet days", "soon"]);
    let error = Property::parse_all("my.props", &format!("{text}P=? [ F a= ]")).unwrap_err();
    assert!(error.to_string().contains("my.props:5:12"), "{error}");
}

#[test]
fn a_fault_after_a_look_ahead_keeps_its_place() {
    for (formula, column) in [("count(\"a) > 1", 13), ("count(x) >", 18), ("F=\"a b\" &", 17)] {
        let error = format!("P=? [ {formula} ]").parse::<Property>().unwrap_err();
        assert!(error.to_string().contains(&format!("property:1:{column}")), "{error}");
    }
}

#[test]
fn a_number_too_large_to_hold_is_refused_and_not_rounded() {
    for sum in ["99999999999999999999-99999999999999999998", "9223372036854775807+9-9223372036854775807"] {
        let error = format!("P=? [ F<={sum} a=x ]").parse::<Property>().unwrap_err();
        assert_eq!((error.kind(), error.message()), (ErrorKind::Limit, "this number is too large"));
    }
}

#[test]
fn deep_nesting_and_long_sweeps_are_past_their_limits() {
    for opening in ["(", "!", "X "] {
        let error = format!("P=? [ {} a=x ]", opening.repeat(100_000)).parse::<Property>().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
    }
    assert_eq!("L=0:1000,K=0:1000".parse::<Sweep>().unwrap_err().kind(), ErrorKind::Limit);
}
