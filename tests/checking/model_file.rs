//! The model file: every check on load names its line, and saving loses nothing.

use ioanet::Model;
use proptest::prelude::*;

use crate::syntax::seeded;

const MODEL: &str = r#"format = 1
[templates.season]
initial = "calm"
states = { calm = "calm", wild = "wild" }
transitions = [{ from = "calm", to = { calm = 0.9, wild = 0.1 } }, { from = "wild", to = "calm" }]
[templates.person]
aggregate = { kind = "count", of = ["ill"], bins = "none < 1 <= one < 2 <= more" }
shared = ["season"]
initial = { well = 0.7, ill = 0.3 }
states = { well = "well", ill = "ill", worse = "ill" }
transitions = [
  { from = "well", on = ["one", "wild"], to = { ill = 0.1, well = 0.9 }, seen = 12.5 },
  { from = "well", to = { ill = 0.05, well = 0.95 } },
  { from = "ill", choose = ["well", "worse"] },
  { from = "worse", to = "well" },
]
[templates.echo]
initial = "x"
states = { x = "x" }
transitions = [{ from = "x", on = "ill", to = "x" }, { from = "x", on = "well", to = "x" }]
[labels]
both = "a=ill & b=ill"
[nodes]
season = { template = "season", hidden = true }
a = { template = "person", inputs = ["b"] }
b = { template = "person", inputs = ["a", "b"] }
c = { template = "echo", inputs = ["a"] }
"#;

#[test]
fn each_fault_is_named_at_its_line() {
    for (right, wrong, line, words) in [
        ("format = 1", "format = 2", 1, "unknown version"),
        ("shared =", "sharde =", 8, "did you mean \"shared\"?"),
        ("well = 0.9 }", "well = 0.89999 }", 12, "sum to 0.99999"),
        ("ill = 0.05, well = 0.95", "ill = 0.05, worse = 0.95", 13, "both have the output \"ill\""),
        ("ill = 0.05", "worse = 0.05", 12, "the driver decides"),
        ("ill = 0.3", "ill = -0.3", 9, "out of range"),
        ("from = \"worse\"", "from = \"ill\"", 15, "has a row for this input already"),
        ("[\"one\", \"wild\"]", "[\"onee\", \"wild\"]", 12, "did you mean \"one\"?"),
        ("[\"one\", \"wild\"]", "[\"one\", \"wilt\"]", 12, "did you mean \"wild\"?"),
        ("[\"one\", \"wild\"]", "\"one\"", 12, "has 1 part"),
        (", { from = \"x\", on = \"well\", to = \"x\" }", "", 20, "no row for the input \"well\""),
        ("of = [\"ill\"]", "of = [\"il\"]", 7, "did you mean \"ill\"?"),
        ("< 2 <=", "< 1 <=", 7, "no number falls in the bin \"one\""),
        ("b=ill\"", "b=sick\"", 22, "has no output \"sick\""),
        ("a=ill & b=ill", "\\\"both\\\"", 22, "defined by itself"),
        ("inputs = [\"b\"]", "inputs = [\"season\"]", 25, "hidden node among its inputs"),
        ("inputs = [\"a\"]", "inputs = [\"a\", \"b\"]", 27, "has an input of 2 parts"),
        ("inputs = [\"a\"]", "inputs = [\"a\"], hidden = true", 27, "second hidden node"),
        ("[\"a\", \"b\"]", "[\"a\", \"b\"], direct = true", 26, "has 2 sources"),
        ("template = \"echo\"", "template = echo", 27, "not valid TOML"),
        ("template = \"echo\"", "template =\u{a0}\"echo\"", 27, "no-break space"),
    ] {
        let error = Model::parse("m.toml", &MODEL.replacen(right, wrong, 1)).unwrap_err();
        let text = error.to_string();
        assert!(
            text.contains(words) && text.contains(&format!("m.toml:{line}:")) && error.remedy().is_some(),
            "{text}"
        );
    }
}

#[test]
fn a_large_file_reads_as_a_small_one_does() {
    let padding = "# a line of padding\n".repeat(20_000);
    let states = "[templates.echo.states]\nx = 'x'\n";
    let texts = [
        MODEL.into(),
        MODEL.replace('\n', "\r\n"),
        MODEL.replace("states = { x = \"x\" }\n", "") + states,
        MODEL.replace("both = \"a=ill & b=ill\"", "both = '''a=ill // \n& b=ill'''"),
        MODEL.replace("ill = 0.05", "ill = 0.5"),
        format!("{MODEL}{states}"),
    ];
    for text in texts {
        let [small, large] =
            [text.clone(), text + &padding].map(|text| text.parse::<Model>().map_err(|it| it.to_string()));
        assert_eq!(small, large);
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_saved_model_loads_as_it_was(name in "[a é\"'\\\\.=<\n]{1,5}", weights in [1e-12..1.0, 1e-12..1.0f64]) {
        let [p, q] = weights.map(|weight| weight / (weights[0] + weights[1]));
        let text = MODEL.replace("0.05, well = 0.95", &format!("{p:e}, well = {q:e}"));
        let quoted = format!("{name:?}");
        let model: Model = text.replace("\"worse\"", &quoted).replace("worse =", &format!("{quoted} =")).parse().unwrap();
        prop_assert_eq!(model.to_string().parse::<Model>().unwrap(), model);
    }

    #[test]
    fn any_trace_file_is_refused_or_gives_a_model_that_reloads(text in "([ab/,, é\"\n\r]|o,i/o|o,i,p){0,14}") {
        let (file, context) = (tempfile::NamedTempFile::new().unwrap(), ioanet::Context::default());
        std::fs::write(&file, text).unwrap();
        let read = ioanet::data::read_traces(file.path(), &context);
        match read.and_then(|(network, traces)| ioanet::learn(&traces, &network, &Default::default(), &context)) {
            Ok(learned) => prop_assert_eq!(learned.model.to_string().parse::<Model>().unwrap().to_string(), learned.model.to_string()),
            Err(error) => prop_assert!(error.remedy().is_some(), "{error}"),
        }
    }

    #[test]
    fn a_damaged_model_is_refused_or_can_be_checked(at in 0..MODEL.len(), cut in 0..12usize, patch in "[\\[\\]{}\",=.0-9a-z\n]{0,2}") {
        let text = format!("{}{patch}{}", &MODEL[..at], &MODEL[MODEL.len().min(at + cut)..]);
        let checked = text.parse().and_then(|model| crate::check_with(&model, "Pmax=? [ F<=3 count(ill)=2 ]", &crate::exactly()));
        match checked {
            Ok(result) => prop_assert!((0.0..=1.0).contains(&result.value)),
            Err(error) => prop_assert!(error.remedy().is_some(), "{error}"),
        }
    }
}
