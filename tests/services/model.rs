use crate::support::Shell;

/// At temperature 0, `DistilGPT2` fills the schema that it is given and cites no record.
#[test]
fn a_real_server_keeps_to_the_schema_and_a_brief_that_cites_nothing_is_dropped() {
    let shell = Shell::new();
    let check = "cd $ROOT/examples/timeout; PRECEDENT_LLM_KEY=test-key precedent check -f new.yaml --old old.yaml --history history.yaml --now 2026-04-01 -o json";
    let explained = shell
        .run(&format!("{check} --explain --llm-url http://127.0.0.1:18880/v1 --llm-model gpt2 --llm-timeout 5m"))
        .exits(1)
        .says("no brief from the model: none of its claims cited the evidence");
    assert_eq!(explained.json(), shell.run(check).exits(1).json());
}
