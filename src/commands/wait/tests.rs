//! Deploys to the model cluster, with the real recorder, and what a pipeline is told of each.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value as Json, json};

use super::{
    Answer,
    Ending::{self, *},
    decide,
    sight::{Applied, Sight},
    subjects::recorded_as,
};
use crate::{
    api::{ExperienceSpec, Kind, Outcome, OutcomeResult, Record, Target, Text},
    recorder::{
        held_record,
        tests::model::{Cluster, Fate, Faults, SOAK},
    },
    testing::{App, app, config_map, service, workload},
};

/// A cluster in which `payments` has run well, and one run of `wait` beside it.
struct Pipeline {
    cluster: Cluster,
    applied: Option<Applied>,
    since: Option<Timestamp>,
    followed: Option<Text>,
    abandoned_at: Option<Timestamp>,
    short_of_pods: Vec<Target>,
}

fn mode(value: &str) -> App {
    app().env("MODE", value)
}

fn settings(mode: &str) -> Json {
    config_map("settings", json!({"MODE": mode}))
}

fn reader(checksum: &str) -> App {
    app()
        .env_from("settings")
        .annotated("checksum/config", checksum)
}

fn automatic(app: App) -> App {
    app.metadata(json!({"labels": {"precedent.dev/rollback": "auto"}}))
}

impl Pipeline {
    fn running(objects: impl IntoIterator<Item = impl Into<Json>>) -> Self {
        let mut cluster = Cluster::with_nodes(3);
        for object in objects {
            cluster.rolling_back().apply(object, 0);
        }
        cluster.wait(SOAK + 60);
        Self {
            cluster,
            applied: None,
            since: None,
            followed: None,
            abandoned_at: None,
            short_of_pods: Vec::new(),
        }
    }

    /// Applies the manifest as a deploy tool does, and lets time pass.
    fn deploy(&mut self, manifest: impl Into<Json>, seconds: i64) -> &mut Self {
        self.applied = Some(Applied {
            at: self.cluster.now,
            is_by_helm: false,
        });
        self.write(manifest, seconds)
    }

    fn by_helm(&mut self) -> &mut Self {
        self.applied.as_mut().unwrap().is_by_helm = true;
        self
    }

    /// The same as `kubectl rollout undo` does, or for another object than `payments`.
    fn write(&mut self, manifest: impl Into<Json>, seconds: i64) -> &mut Self {
        self.cluster.apply(manifest, seconds);
        self
    }

    fn after(&mut self, seconds: i64) -> &mut Self {
        self.cluster.wait(seconds);
        self
    }

    /// From here on, the looks are those of another `wait`.
    fn anew(&mut self) -> &mut Self {
        self.followed = None;
        self
    }

    fn since_now(&mut self) -> &mut Self {
        self.since = Some(self.cluster.now);
        self.anew()
    }

    fn denied(&mut self, object: &Target) -> &mut Self {
        let now = self.cluster.now;
        let spec = ExperienceSpec {
            target_ref: object.reference(),
            changed_at: now,
            outcome: Outcome::new(OutcomeResult::Held, now),
            ..ExperienceSpec::default()
        };
        let history = &mut self.cluster.world.history;
        history.insert(held_record(object, "token", spec));
        self
    }

    fn look(&self) -> Answer {
        let world = &self.cluster.world;
        let workload = world.inventory.workload(&self.cluster.payments()).unwrap();
        let sight = Sight {
            world,
            workload: workload.clone(),
            revision: workload.progress.revision,
            abandoned_at: self.abandoned_at,
            applied: self.applied,
            short_of_pods: self.short_of_pods.iter().cloned().collect(),
            now: self.cluster.now,
        };
        decide(&sight, self.since, self.followed.as_ref())
    }

    #[track_caller]
    fn is(&mut self, result: Ending, reason: &str) -> &mut Self {
        let answer = self.look();
        assert!(
            answer.result == result && answer.reason.contains(reason),
            "expected {result:?} for {reason:?}, got {:?}: {}\n{}",
            answer.result,
            answer.reason,
            self.cluster.timeline()
        );
        self.followed = answer.followed;
        self
    }
}

#[test]
fn a_change_of_each_kind_is_pending_until_it_succeeds_or_fails() {
    for (kind, failure) in [
        (Kind::Deployment, "crash-looped"),
        (Kind::StatefulSet, "crash-looped"),
        (Kind::DaemonSet, "crash-looped"),
        (Kind::CronJob, "failed its Jobs"),
    ] {
        let version = |value| mode(value).of_kind(kind);
        let mut pipeline = Pipeline::running([version("a")]);
        pipeline.is(Succeeded, "ran well").anew();
        pipeline.deploy(version("b"), 0).is(Pending, "yet");
        pipeline.after(SOAK + 60).is(Succeeded, "ran well").anew();
        pipeline.deploy(version("crash"), SOAK).is(Failed, failure);
    }
}

#[test]
fn an_older_record_does_not_speak_for_what_is_not_recorded_yet() {
    for old in ["a", "crash"] {
        let mut pipeline = Pipeline::running([settings(old), reader("1").json()]);
        pipeline.cluster.store(settings("b"));
        pipeline.is(Pending, "not recorded yet");
        assert_eq!(pipeline.followed, None);
    }
}

#[test]
fn an_automatic_rollback_fails_the_wait_whenever_it_began() {
    for delay in [0, 30, 120, SOAK * 3, SOAK * 1000] {
        let mut pipeline = Pipeline::running([automatic(mode("a"))]);
        pipeline.deploy(automatic(mode("crash")), delay);
        pipeline.followed = pipeline.look().followed;
        pipeline
            .after(SOAK * 2)
            .is(Failed, "crash-looped, and was rolled back");
        pipeline.cluster.has("Succeeded Failed/CrashLoop Succeeded");
    }
}

#[test]
fn a_release_whose_config_map_comes_first_is_one_change_and_so_is_its_rollback() {
    let release = |pipeline: &mut Pipeline, value: &str, tag: &str, seconds| {
        pipeline.write(settings(value), 3);
        pipeline.deploy(reader(value).tag(tag), seconds).by_helm();
    };
    let mut pipeline = Pipeline::running([settings("a"), reader("a").tag("1").json()]);
    pipeline
        .write(settings("b"), 3)
        .is(Pending, "no pod is known to run");
    pipeline
        .deploy(reader("b").tag("2"), SOAK + 60)
        .is(Succeeded, "");

    release(&mut pipeline, "crash", "3", 120);
    release(&mut pipeline, "b", "2", SOAK + 60);
    pipeline.anew().is(Failed, "and was rolled back");
}

#[test]
fn a_config_map_alone_has_an_outcome_once_pods_restart() {
    for (value, result) in [("b", Succeeded), ("crash", Failed)] {
        let mut pipeline = Pipeline::running([settings("a"), reader("1").json()]);
        pipeline
            .write(settings(value), SOAK * 2)
            .is(Pending, "rollout restart");
        pipeline.deploy(reader("2"), SOAK + 60).is(result, "");
    }
}

#[test]
fn a_restart_with_no_new_setting_has_its_own_soak() {
    let mut pipeline = Pipeline::running([mode("a").annotated("checksum/secret", 1)]);
    pipeline.deploy(mode("a").annotated("checksum/secret", 2), 30);
    pipeline.is(Pending, "soak").after(SOAK).is(Succeeded, "");
}

#[test]
fn a_persons_undo_is_a_rollback_before_the_wait_or_during_it() {
    for (value, seconds, result) in [
        ("crash", 120, Failed),
        ("b", 30, RolledBack),
        ("b", SOAK * 2, RolledBack),
    ] {
        let mut pipeline = Pipeline::running([mode("a")]);
        pipeline
            .deploy(mode(value), seconds)
            .write(mode("a"), SOAK * 2);
        pipeline.is(result, "was rolled back");
    }
    let mut pipeline = Pipeline::running([mode("a")]);
    pipeline.deploy(mode("b"), 30).is(Pending, "soak");
    pipeline.deploy(mode("a"), SOAK * 2).is(RolledBack, "");
}

#[test]
fn a_fix_or_the_old_version_that_is_deployed_later_has_its_own_outcome() {
    for fix in ["b", "a"] {
        let mut pipeline = Pipeline::running([mode("a")]);
        pipeline.deploy(mode("crash"), 120).deploy(mode(fix), 10);
        pipeline
            .is(Pending, "soak")
            .after(SOAK + 60)
            .is(Succeeded, "");
    }
}

#[test]
fn the_old_version_is_a_rollback_if_someone_else_applies_it() {
    let mut pipeline = Pipeline::running([mode("a")]);
    pipeline.deploy(mode("crash"), 120).deploy(mode("a"), 10);
    for (record, author) in pipeline
        .cluster
        .records()
        .iter()
        .zip(["ci", "ci", "on-call"])
    {
        let mut record = Record::clone(record);
        record.spec.changed_by = Some(author.into());
        pipeline.cluster.world.history.insert(record);
    }
    pipeline.is(Failed, "was rolled back");
    pipeline
        .after(SOAK + 60)
        .deploy(mode("a"), 0)
        .is(Succeeded, "");
}

#[test]
fn helms_way_back_is_a_deploy_only_if_the_change_ran_well_or_is_older_than_the_deploy() {
    for (value, result) in [("b", Succeeded), ("crash", Failed)] {
        let mut pipeline = Pipeline::running([mode("a")]);
        pipeline.deploy(mode(value), SOAK * 2);
        let began = pipeline.cluster.now;
        pipeline
            .deploy(mode("a"), SOAK + 60)
            .by_helm()
            .is(result, "");
        pipeline.since = Some(began);
        pipeline.anew().is(Succeeded, "");
    }
}

#[test]
fn the_time_of_the_deploy_tells_its_rollback_from_an_earlier_one() {
    let mut pipeline = Pipeline::running([automatic(mode("a"))]);
    pipeline
        .since_now()
        .deploy(automatic(mode("crash")), SOAK * 2);
    pipeline.is(Failed, "was rolled back");
    // The clock of a pipeline may be ahead.
    pipeline.since = pipeline
        .since
        .map(|since| since + SignedDuration::from_secs(10));
    pipeline.is(Failed, "was rolled back");
    pipeline.since_now().is(Succeeded, "");
}

#[test]
fn an_overtaken_change_shares_the_next_outcome_unless_it_is_overwritten() {
    for (next, result) in [
        (mode("b").tag("2"), Succeeded),
        (mode("b").tag("bad"), Failed),
        (mode("c"), Superseded),
    ] {
        let mut pipeline = Pipeline::running([mode("a")]);
        pipeline.deploy(mode("b"), 30).is(Pending, "");
        pipeline.deploy(next, SOAK + 60).is(result, "");
    }
}

#[test]
fn a_denial_counts_until_something_else_is_deployed() {
    for kind in [Kind::Deployment, Kind::ConfigMap] {
        let name = if kind == Kind::ConfigMap {
            "settings"
        } else {
            "payments"
        };
        let object = Target::new(kind, "prod", name);
        let mut pipeline = Pipeline::running([settings("a"), reader("1").json()]);
        pipeline.denied(&object).is(Held, name);
        pipeline.after(120).since_now().is(Succeeded, "");
        pipeline.since = None;
        pipeline.anew().is(Held, name);
        pipeline.deploy(reader("2"), SOAK + 60).is(Succeeded, "");
        pipeline.since = None;
        pipeline
            .anew()
            .deploy(reader("1").tag("2"), SOAK + 60)
            .is(Succeeded, "");
    }
}

#[test]
fn a_release_that_arrived_without_its_config_map_is_no_success() {
    let mut pipeline = Pipeline::running([settings("a"), reader("1").json()]);
    pipeline.denied(&Target::new(Kind::ConfigMap, "prod", "settings"));
    pipeline.after(1).deploy(reader("2").tag("2"), SOAK + 60);
    pipeline.is(Held, "configmap/settings");
}

fn api() -> Target {
    Target::new(Kind::Deployment, "prod", "api")
}

impl Pipeline {
    fn with_caller() -> Self {
        let caller = workload("api").env("PAYMENTS_URL", "http://payments:8080");
        Self::running([service("payments"), mode("a").json(), caller.json()])
    }

    fn crashes(&mut self, workload: Target) -> &mut Self {
        let faults = Faults {
            of_all_pods: Some(Fate::Crashes),
            ..Faults::default()
        };
        self.cluster.own_faults.insert(workload, faults);
        self.after(SOAK + 60)
    }
}

#[test]
fn a_dependents_failure_is_a_concern_of_each_release_until_it_ends() {
    let mut pipeline = Pipeline::with_caller();
    pipeline.deploy(mode("b"), 30).crashes(api());
    pipeline.is(Concern, "deploy/api crash-looped after it");

    pipeline.since_now().deploy(mode("b").tag("2"), SOAK + 60);
    pipeline.is(Pending, "may yet end the harm");
    pipeline.after(SOAK).is(Concern, "goes on");
    pipeline.cluster.own_faults.clear();
    pipeline.since_now().deploy(mode("c").tag("3"), SOAK + 120);
    pipeline.is(Succeeded, "ran well");
}

#[test]
fn an_edit_of_its_service_is_part_of_the_release() {
    let mut edited = service("payments");
    edited["spec"]["ports"][0]["targetPort"] = 9090.into();
    let mut pipeline = Pipeline::with_caller();
    pipeline.since_now().is(Succeeded, "no setting has changed");
    let cluster = pipeline.cluster.list_other(&service("payments"));
    cluster.write_other(&edited, 10);
    pipeline.is(Pending, "service/payments");
    pipeline
        .crashes(api())
        .is(Concern, "service/payments was changed too, and deploy/api");
}

#[test]
fn an_edit_of_its_service_counts_although_it_was_undone_before_the_look() {
    let to_port = |port: u16| {
        let mut edited = service("payments");
        edited["spec"]["ports"][0]["targetPort"] = port.into();
        edited
    };
    for (breaks_caller, ending) in [(true, Concern), (false, RolledBack)] {
        let mut pipeline = Pipeline::with_caller();
        let cluster = pipeline
            .since_now()
            .cluster
            .list_other(&service("payments"));
        cluster.write_other(&to_port(9090), 10);
        if breaks_caller {
            pipeline.crashes(api()).cluster.own_faults.clear();
        }
        pipeline.cluster.write_other(&service("payments"), 2 * SOAK);
        pipeline.is(ending, "service/payments was changed too");
        pipeline.since_now().is(Succeeded, "");
        pipeline.since = None;
        pipeline
            .anew()
            .is(ending, "service/payments was changed too");
        pipeline.cluster.write_other(&to_port(8081), 2 * SOAK);
        pipeline.anew().is(Succeeded, "");
    }
}

#[test]
fn a_deploy_that_takes_back_the_last_ones_edit_of_its_service_succeeds() {
    let mut edited = service("payments");
    edited["spec"]["publishNotReadyAddresses"] = true.into();
    let mut pipeline = Pipeline::with_caller();
    let cluster = pipeline.cluster.list_other(&service("payments"));
    cluster.write_other(&edited, 20);
    cluster.write_other(&service("payments"), 1);
    cluster.apply(app().tag("7"), 2 * SOAK);
    pipeline.since = None;
    pipeline.anew().is(Succeeded, "");
}

#[test]
fn pods_that_are_not_ready_are_waited_for_and_a_dependents_only_for_a_while() {
    let mut pipeline = Pipeline::with_caller();
    pipeline.deploy(mode("b"), SOAK + 60);
    pipeline.short_of_pods = vec![api()];
    pipeline.is(Pending, "deploy/api, which depends on it");
    pipeline.after(600).is(Succeeded, "");
    pipeline.short_of_pods = vec![pipeline.cluster.payments()];
    pipeline.is(Pending, "not all of its pods are ready");
}

#[test]
fn a_new_secret_that_is_rolled_back_is_no_success() {
    let secret = |checksum| mode("a").annotated("checksum/secret", checksum);
    let mut pipeline = Pipeline::running([secret(1)]);
    pipeline.abandoned_at = Some(pipeline.cluster.now);
    pipeline.since_now();
    pipeline.deploy(secret(2), 10).write(secret(1), SOAK + 60);
    pipeline.is(RolledBack, "newest revision");
    pipeline.since = None;
    pipeline.anew().is(RolledBack, "newest revision");
    pipeline.since_now().is(Succeeded, "");
}

#[test]
fn a_secret_that_crashed_is_a_failure_once_rolled_back_and_not_once_replaced() {
    let secret = |checksum| mode("a").annotated("checksum/secret", checksum);
    for (next, result) in [(1, Failed), (3, Succeeded)] {
        let mut pipeline = Pipeline::running([secret(1)]);
        pipeline.abandoned_at = (next == 1).then_some(pipeline.cluster.now);
        let payments = pipeline.cluster.payments();
        pipeline.deploy(secret(2), 0).crashes(payments);
        pipeline.cluster.own_faults.clear();
        pipeline.write(secret(next), SOAK + 60).is(result, "");
    }
}

#[test]
fn a_fix_that_brings_newer_code_is_no_rollback() {
    for kind in [Kind::Deployment, Kind::StatefulSet] {
        let version = |value, tag| mode(value).tag(tag).of_kind(kind);
        let mut pipeline = Pipeline::running([version("a", "1")]);
        pipeline.deploy(version("crash", "2"), 120).by_helm();
        pipeline.deploy(version("a", "3"), SOAK * 2).by_helm();
        pipeline.is(Succeeded, "ran well");
    }
}

#[test]
fn a_workload_that_starts_no_pod_says_so() {
    for (spec, reason) in [
        (json!({"paused": true}), "it is paused"),
        (json!({"replicas": 0}), "no replicas"),
    ] {
        let mut pipeline = Pipeline::running([mode("a")]);
        pipeline
            .deploy(mode("a").spec(spec.clone()), 10)
            .is(Succeeded, "");
        pipeline
            .anew()
            .deploy(mode("b").spec(spec), SOAK * 2)
            .is(Pending, reason);
    }
}

#[test]
fn a_rollout_succeeds_only_once_promoted_and_any_abort_is_a_rollback() {
    let rollout = |value| {
        mode(value)
            .spec(json!({"replicas": 2}))
            .of_kind(Kind::Rollout)
    };
    let mut pipeline = Pipeline::running([rollout("a")]);
    pipeline
        .deploy(rollout("b"), SOAK * 2)
        .is(Pending, "promoted");
    pipeline.cluster.promote_rollout();
    pipeline.after(SOAK + 60).is(Succeeded, "");

    let failed = r#"Rollout aborted: Metric "errors" assessed Failed"#;
    for (value, message, result) in [("c", "Rollout aborted", RolledBack), ("d", failed, Failed)] {
        pipeline.anew().deploy(rollout(value), 60).is(Pending, "");
        let status = json!({"message": message});
        pipeline.cluster.abort_rollout(status);
        pipeline.after(10).is(result, "").anew().is(result, "");
    }
}

#[test]
fn a_name_leads_to_the_workloads_that_have_the_records() {
    let owner = json!({"kind": "Canary", "name": "payments", "controller": true});
    let primary = app().metadata(json!({"name": "payments-primary", "ownerReferences": [owner]}));
    let pipeline = Pipeline::running([settings("a"), reader("1").json(), primary.json()]);
    let find = |name: &str| {
        let object = name
            .parse::<crate::api::TargetRef>()
            .unwrap()
            .within(&"prod".into());
        recorded_as(&pipeline.cluster.world.inventory, &object).map_err(|error| error.to_string())
    };
    for name in ["payments", "payments-primary", "cm/settings"] {
        assert_eq!(find(name), Ok(vec![pipeline.cluster.payments()]));
    }
    for (name, error) in [
        ("paymnets", "did you mean deploy/payments?"),
        ("cm/other", "no workload in namespace prod reads"),
        ("svc/payments", "has no pods"),
    ] {
        assert!(find(name).unwrap_err().contains(error), "{name}");
    }
}

#[test]
fn only_a_deploy_tools_write_of_the_template_counts_as_an_apply() {
    let applied = |manager: &str, operation: &str, field: &str| {
        let fields = json!({"f:spec": {"f:template": {"f:spec": {field: {}}}}});
        let entry = json!({"manager": manager, "operation": operation, "time": "2026-01-05T00:00:00Z", "fieldsV1": fields});
        let applied =
            Applied::last_to(&serde_json::from_value(json!({"managedFields": [entry]})).unwrap());
        applied.map(|applied| applied.is_by_helm)
    };
    assert_eq!(applied("helm", "Update", "f:containers"), Some(true));
    assert_eq!(
        applied("kustomize-controller", "Apply", "f:containers"),
        Some(false)
    );
    assert_eq!(
        applied("kubectl-client-side-apply", "Update", "f:containers"),
        Some(false)
    );
    assert_eq!(applied("kubectl", "Update", "f:containers"), None);
    assert_eq!(applied("scaler", "Apply", "f:priority"), None);
}

#[tokio::test]
async fn an_error_that_may_pass_is_tried_again_and_a_refusal_is_not() {
    for (code, expected) in [(503, Some(1)), (403, None)] {
        let tries = std::cell::Cell::new(0);
        let read = async || match tries.replace(tries.get() + 1) {
            0 => Err(anyhow::Error::from(kube::Error::Api(
                kube::core::Status::failure("no", "No")
                    .with_code(code)
                    .boxed(),
            ))
            .context("could not read")),
            earlier => Ok(earlier),
        };
        let retrying = super::Retrying {
            deadline: tokio::time::Instant::now() + super::PATIENCE,
            patience: super::PATIENCE,
        };
        assert_eq!(retrying.attempt(read, &mut |_| {}).await.ok(), expected);
    }
}
