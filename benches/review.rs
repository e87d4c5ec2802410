//! One review against 10,000 synthetic records, from its bytes to the answer's, without TLS.

use anyhow::{Result, ensure};
use criterion::Criterion;
use precedent::bench::Offline;
use serde_json::{Value, json};

fn record(number: u32) -> Value {
    let (workload, nth) = (number % 200, number / 200);
    let has_failed = nth % 10 == 0;
    let image = |tag| format!("registry.example/service-{workload}:{tag}");
    let change = if has_failed {
        json!({"setting": "env.GATEWAY_TIMEOUT_MS", "from": "30000", "to": (8000 - nth).to_string()})
    } else {
        json!({"setting": "image", "from": image(nth), "to": image(nth + 1)})
    };
    let spec = json!({
        "targetRef": {"kind": "Deployment", "name": format!("service-{workload}")},
        "changedAt": jiff::Timestamp::now() - jiff::SignedDuration::from_hours(i64::from(100 - nth)),
        "changes": [change],
        "outcome": if has_failed { json!({"result": "Failed", "symptom": "CrashLoop"}) } else { json!({"result": "Succeeded"}) },
        "source": "Observed",
        "images": [image(nth + 1)],
        "rollout": {"trigger": "Updated", "after": {"settings": format!("{number:016x}"), "reading": "V3"}},
    });
    json!({"kind": "DeploymentExperience", "metadata": {"name": format!("record-{number}")}, "spec": spec})
}

fn shared(workers: &str) -> Value {
    json!({"kind": "ConfigMap", "metadata": {"name": "shared"}, "data": {"WORKERS": workers, "REGION": "north"}})
}

fn consumer(review: &Value, number: u32) -> Value {
    let mut workload = review["request"]["oldObject"].clone();
    workload["metadata"]["name"] = format!("consumer-{number}").into();
    workload["spec"]["template"]["spec"]["containers"][0]["envFrom"] =
        json!([{"configMapRef": {"name": "shared"}}]);
    workload
}

fn main() -> Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let _inside = runtime.enter();
    let base: Value = serde_json::from_str(include_str!("review.json"))?;
    let consumers = (0..20).map(|number| consumer(&base, number));
    let gate = Offline::new(
        (0..10_000)
            .map(record)
            .chain(consumers)
            .chain([shared("4")]),
    )?;
    let mut criterion = Criterion::default().configure_from_args();
    for (name, pointer, value, verdict) in [
        (
            "unknown",
            "image",
            "registry.example/service-0:new",
            "Unknown",
        ),
        ("hold", "env/0/value", "5000", "Hold"),
        ("warning", "env/0/value", "15000", "Canary"),
    ] {
        let mut review = base.clone();
        review["request"]["object"] = review["request"]["oldObject"].clone();
        review
            .pointer_mut(&format!(
                "/request/object/spec/template/spec/containers/0/{pointer}"
            ))
            .into_iter()
            .for_each(|field| *field = value.into());
        let body = serde_json::to_vec(&review)?;
        let answer = runtime.block_on(gate.review(&body))?;
        ensure!(
            answer.contains(&format!("\"verdict\":\"{verdict}\"")),
            "{name} got {answer}"
        );
        criterion.bench_function(name, |bencher| {
            bencher.iter(|| runtime.block_on(gate.review(&body)));
        });
    }
    let mut review = base;
    let request = &mut review["request"];
    (
        request["kind"]["kind"],
        request["oldObject"],
        request["object"],
    ) = ("ConfigMap".into(), shared("4"), shared("8"));
    let body = serde_json::to_vec(&review)?;
    criterion.bench_function("consumers", |bencher| {
        bencher.iter(|| runtime.block_on(gate.review(&body)));
    });
    criterion.final_summary();
    Ok(())
}
