use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed, TestRunner},
};

use super::{READERS, Reader, WORDS};
use crate::testing::seeds_to_try;

/// Arbitrary Unicode, among the words that the readers look for.
fn noise(most: usize) -> impl Strategy<Value = String> {
    let piece = prop_oneof![3 => select(WORDS).prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..most).prop_map(|pieces| pieces.concat())
}

/// One of the reader's examples, with noise in place of a few of its characters here and there.
fn damaged_example(reader: &Reader) -> impl Strategy<Value = String> {
    let damage = prop::collection::vec((any::<Index>(), 0..4_usize, noise(4)), 0..6);
    (select(reader.examples), damage).prop_map(|(example, damage)| {
        let mut text: Vec<char> = example.chars().collect();
        for (place, lost, noise) in damage {
            let start = place.index(text.len() + 1);
            text.splice(start..text.len().min(start + lost), noise.chars());
        }
        text.into_iter().collect()
    })
}

/// As [`super::edited`] reads them.
fn edits() -> impl Strategy<Value = String> {
    prop::collection::vec((any::<[char; 2]>(), noise(4)), 1..5).prop_map(|edits| {
        edits
            .into_iter()
            .flat_map(|(place, value)| [String::from_iter(place), value, "\0".into()])
            .collect()
    })
}

#[test]
fn every_reader_takes_any_text() {
    let try_reader = |reader: &Reader| {
        let text = prop_oneof![1 => noise(30), 1 => edits(), 3 => damaged_example(reader)];
        let config = Config {
            cases: seeds_to_try(400),
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        };
        let result = TestRunner::new(config).run(&text, |text| {
            (reader.check)(&text);
            Ok(())
        });
        result
            .err()
            .map(|failure| format!("{}: {failure}", reader.name))
    };
    let failures: Vec<_> = READERS.iter().filter_map(try_reader).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
