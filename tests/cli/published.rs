//! The runs that other people published, against the scenarios that were sized from their tables.

use crate::sandbox::{Sandbox, mean};

#[test]
fn the_predicted_change_with_search_is_near_the_measured_one_and_has_its_sign() {
    let (sandbox, mut errors) = (Sandbox::new(), Vec::new());
    let rows = sandbox.read("scenarios/published/measured.csv");
    for row in csv::Reader::from_reader(rows.as_bytes()).deserialize() {
        let (scenario, _author, _setup, _runs, off, on): (String, String, String, u32, f64, f64) = row.unwrap();
        let options = &sandbox.json(&format!("compare scenarios/published/{scenario} --modes false,true"))["options"];
        let predicted = mean(&options[1], "costUsd") / mean(&options[0], "costUsd") - 1.0;
        let measured = on / off - 1.0;
        assert!((predicted - measured).abs() <= 0.25, "{scenario}: {predicted} for {measured}");
        assert!(measured.abs() < 0.1 || predicted * measured > 0.0, "{scenario} has the wrong sign");
        errors.push((predicted - measured).abs());
    }
    assert!(errors.len() >= 9 && errors.iter().sum::<f64>() / errors.len() as f64 <= 0.11, "{errors:?}");
}
