//! Runs `suite.toml`: small models with values worked out by hand. Every extreme is also reached by its strategy.

use ioanet::{CheckOptions, Context, Model};
use toml::de::{DeTable, DeValue};

use crate::{assert_value, check_with, exactly};

fn follow_strategy(model: &Model, property: &str, value: f64) {
    let options = CheckOptions { strategy: true, ..exactly() };
    let checked = ioanet::check(model, &[property.parse().unwrap()], &options, &Context::default()).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    checked.strategy.unwrap().save(file.path()).unwrap();
    let follow = Some(ioanet::Strategy::load(file.path()).unwrap());
    assert_value(model, &format!("{}{}", &property[..1], &property[4..]), &CheckOptions { follow, ..exactly() }, value);
}

#[test]
fn every_case_has_its_value() {
    let suite = DeTable::parse(include_str!("suite.toml")).unwrap();
    for (name, case) in suite.get_ref() {
        println!("{name}");
        let field = |key| case.get_ref().get(key).unwrap().get_ref();
        let model: Model = format!("format = 1\n{}", field("model").as_str().unwrap()).parse().unwrap();
        for (property, expected) in field("expect").as_table().unwrap() {
            let property: &str = property.get_ref();
            match expected.get_ref() {
                DeValue::Float(value) => {
                    let value = value.as_str().parse().unwrap();
                    assert_value(&model, property, &exactly(), value);
                    if model.has_choices() {
                        follow_strategy(&model, property, value);
                    }
                }
                DeValue::Boolean(holds) => {
                    assert_eq!(
                        check_with(&model, property, &exactly()).unwrap().holds,
                        Some(Some(*holds)),
                        "{property}"
                    );
                }
                refusal => {
                    let error = check_with(&model, property, &exactly()).unwrap_err().to_string();
                    assert!(error.contains(refusal.as_str().unwrap()), "{property}: {error}");
                }
            }
        }
    }
}
