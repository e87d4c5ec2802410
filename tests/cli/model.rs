//! A language model's faults and inventions, which no real server can be made to show on demand.

use serde_json::{Value as Json, json};

use crate::{CHECK, example, support::server::Mock};

fn completion(content: &Json) -> (u16, String) {
    (200, json!({"choices": [{"finish_reason": "stop", "message": {"content": content.to_string()}}]}).to_string())
}

fn using(model: &Mock) -> String {
    format!("--llm-url {}/v1 --llm-model test", model.url)
}

#[test]
fn what_the_evidence_does_not_support_is_dropped_and_no_secret_is_sent() {
    let model = Mock::start(|calls| {
        let claim = |text: &str, record: &str, consumers: &[&str]| json!({"text": text, "records": [record, "prod/invented"], "consumers": consumers});
        let real = "prod/payments-7c1d9e02";
        let unsupported = claim("It is safe.", "", &[]);
        let brief = json!({"summary": claim("It failed.", real, &[]), "evidence": [claim("Ghost App breaks.", real, &["Ghost App"])], "inference": [unsupported], "canaryPlan": unsupported, "rollbackPlan": unsupported});
        if calls.len() == 1 {
            (429, "{}".into())
        } else {
            completion(&brief)
        }
    });
    let shell = example("timeout");
    shell.ok("sed -i 's/Customers were debited twice./It used password=planted/' history.yaml");
    shell.run(&format!("{CHECK} {}", using(&model))).exits(1);
    assert!(model.calls().is_empty());
    let ran = shell
        .run(&format!("{CHECK} --explain {}", using(&model)))
        .exits(1)
        .says("Brief by the model test")
        .says("It failed. [prod/payments-7c1d9e02]");
    ran.never_says("invented")
        .never_says("Ghost")
        .never_says("It is safe");
    assert!(
        model
            .calls()
            .iter()
            .all(|call| call.body.contains("retries overlapped") && !call.body.contains("planted"))
    );
}

#[test]
fn a_fault_costs_one_line_and_a_bounded_number_of_tries() {
    let shell = example("timeout");
    let plain = shell.run(CHECK).exits(1).out;
    let retired = json!({"error": {"message": "gone", "type": "invalid_request_error", "code": "model_decommissioned"}}).to_string();
    let cut_short =
        json!({"choices": [{"finish_reason": "length", "message": {"content": "{"}}]}).to_string();
    for (status, body, tries, note) in [
        (429, "{}".to_owned(), 3, "it answered 429"),
        (400, retired, 1, "(model_decommissioned)"),
        (200, cut_short, 1, "cut short"),
        (200, "<html>".into(), 1, "not JSON"),
    ] {
        let model = Mock::start(move |_| (status, body.clone()));
        let ran = shell
            .run(&format!("{CHECK} --explain {}", using(&model)))
            .exits(1)
            .says(note);
        assert_eq!(
            (&ran.out, ran.err.lines().count(), model.calls().len()),
            (&plain, 1, tries)
        );
    }
}

#[test]
fn a_model_that_never_answers_costs_only_a_note() {
    let shell = example("timeout");
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let model = format!(
        "--llm-url http://{} --llm-model any",
        silent.local_addr().unwrap()
    );
    let ran = shell
        .run(&format!("{CHECK} --explain {model} --llm-timeout 1s"))
        .exits(1)
        .says("timed out");
    assert_eq!(
        (ran.out, ran.err.lines().count()),
        (shell.run(CHECK).out, 1)
    );

    silent.set_nonblocking(true).unwrap();
    let tries = silent.incoming().map_while(Result::ok).count();
    assert_eq!(tries, 1);
}

#[test]
fn a_proposal_needs_a_true_quote_and_counts_only_once_accepted() {
    let model = Mock::start(|_| {
        let setting = json!({"quote": "cut the retry timeout from 30 s to 8 s", "name": "GATEWAY_RETRY_TIMEOUT_MS", "from": "30000", "to": "8000"});
        completion(
            &json!({"settings": [setting], "fixes": [{"quote": "we rebooted the moon", "name": "Reboot", "effect": "Worked"}], "consumers": []}),
        )
    });
    let shell = example("timeout");
    shell.write(
        "2026-03-06.md",
        "# Double debits\nService: payments\n\nWe cut the retry timeout from 30 s to 8 s.",
    );
    shell
        .ok(&format!(
            "precedent import 2026-03-06.md -n prod --to records {}; cat proposals.yaml",
            using(&model)
        ))
        .says("1 proposal;")
        .never_says("Reboot");
    let check = CHECK.replace("history.yaml", "records");
    shell.ok(&check).says("Verdict: Canary");
    shell
        .ok("sed -i 's/accept: false/accept: true/' proposals.yaml; precedent import proposals.yaml --to records")
        .says("Wrote 1 resource");
    shell.run(&check).exits(1).says("this change failed before");
}
