use crate::support::Shell;

#[test]
fn a_real_model_that_talks_nonsense_changes_nothing_and_cites_only_the_evidence() {
    let shell = Shell::new();
    let check = "cd $ROOT/examples/timeout; PRECEDENT_LLM_KEY=test-key precedent check -f new.yaml --old old.yaml --history history.yaml --now 2026-04-01 -o json";
    let ran = shell.run(&format!("{check} --explain --llm-url http://127.0.0.1:18880/v1 --llm-model gpt2 --llm-timeout 5m")).exits(1);
    let mut explained = ran.json();
    match explained.as_object_mut().unwrap().remove("brief") {
        Some(brief) => {
            let claims = brief.as_object().unwrap().values().flat_map(|part| {
                part.as_array()
                    .map_or(std::slice::from_ref(part), Vec::as_slice)
            });
            let cited: Vec<_> = claims
                .filter_map(|claim| claim["records"].as_array())
                .flatten()
                .collect();
            assert!(
                !cited.is_empty()
                    && cited.iter().all(
                        |id| *id == "prod/payments-7c1d9e02" || *id == "prod/payments-2f6b41aa"
                    ),
                "{brief}"
            );
        }
        // The server took the request and kept to the schema, and the model cited nothing.
        None => drop(ran.says("none of its claims cited the evidence")),
    }
    assert_eq!(explained, shell.run(check).exits(1).json());
}
