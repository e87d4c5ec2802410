//! Debian's own nginx and Redis, installed from a chart. The pods run this machine's binaries.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value as Json, json};

use crate::{environments, space, support::cluster::Space};

const NGINX: &[&str] = &[
    "/usr/sbin/nginx",
    "-e",
    "stderr",
    "-c",
    "/config/nginx.conf",
];

struct Server {
    command: &'static [&'static str],
    file: &'static str,
    /// With `VALUE` in the place of one directive's value.
    config: &'static str,
}

impl Server {
    fn release(&self, value: &str) -> [Json; 2] {
        let config = self.config.replace("VALUE", value);
        let mut checksum = DefaultHasher::new();
        config.hash(&mut checksum);

        let mut mounts = vec![
            json!({"name": "config", "mountPath": "/config"}),
            json!({"name": "scratch", "mountPath": "/var/lib/nginx"}),
        ];
        let mut volumes = vec![
            json!({"name": "config", "configMap": {"name": "config"}}),
            json!({"name": "scratch", "emptyDir": {}}),
        ];
        for name in ["usr", "lib", "lib64"] {
            if let Ok(folder) = std::fs::canonicalize(format!("/{name}")) {
                mounts
                    .push(json!({"name": name, "mountPath": format!("/{name}"), "readOnly": true}));
                volumes.push(json!({"name": name, "hostPath": {"path": folder}}));
            }
        }
        let container = json!({
            "name": "server",
            "image": "localhost/app:1",
            "command": self.command,
            "securityContext": {"runAsUser": 1000},
            "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1},
            "volumeMounts": mounts,
        });
        let labels = json!({"app": "server"});
        let template = json!({
            "metadata": {"labels": labels, "annotations": {"checksum/config": checksum.finish().to_string()}},
            "spec": {"terminationGracePeriodSeconds": 0, "containers": [container], "volumes": volumes},
        });
        let spec = json!({"selector": {"matchLabels": labels}, "template": template});
        [
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "config"}, "data": {self.file: config}}),
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "server"}, "spec": spec}),
        ]
    }

    /// The bad value is recorded as `change`, with `line` among the server's last words. It is undone, and then denied.
    fn is_stopped_the_second_time(
        &self,
        space: &Space,
        [good, bad]: [&str; 2],
        change: &str,
        line: &str,
    ) {
        space.helm("server", &self.release(good)).exits(0);
        space.expect("Succeeded");
        space.helm("server", &self.release(bad)).exits(0);
        let records = space.expect("Succeeded Superseded? Failed/CrashLoop");
        assert_eq!(records.last().unwrap()["spec"]["summary"], change);
        space.write("line", line);
        space.until(
            "kubectl get dexp -o json | jq -r '.items[].spec.outcome.logs[]?' | grep -Ff line",
        );

        space.ok("helm rollback server 1");
        space.expect("Succeeded Superseded? Failed/CrashLoop Superseded? Succeeded");
        space
            .helm("server", &self.release(bad))
            .is_held("this change failed before")
            .says(change)
            .says(line);
        space.ok("kubectl rollout status deploy/server --timeout=10s");
    }
}

#[test]
fn a_bad_directive_of_nginx_is_recorded_with_its_line_and_denied_the_second_time() {
    let nginx = Server {
        command: NGINX,
        file: "nginx.conf",
        config: "daemon off;\npid /var/lib/nginx/pid;\nevents {}\nhttp {\n  access_log off;\n  client_max_body_size VALUE;\n  \
                 server {\n    listen 8080;\n  }\n}\n",
    };
    nginx.is_stopped_the_second_time(
        &space("nginx"),
        ["1m", "10mb"],
        "config.nginx.conf:http.client_max_body_size 1m -> 10mb",
        "\"client_max_body_size\" directive invalid value in /config/nginx.conf:6",
    );
}

#[test]
fn nginx_with_a_wrong_upstream_stays_ready_and_is_denied_once_its_undo_has_ended_the_errors() {
    let nginx = Server {
        command: NGINX,
        file: "nginx.conf",
        config: "daemon off;\npid /var/lib/nginx/pid;\nevents {}\nhttp {\n  access_log /dev/stdout;\n  server {\n    listen 8080;\n    \
                 location / {\n      proxy_pass http://127.0.0.1:VALUE;\n    }\n  }\n}\n",
    };
    let release = |port| {
        let script = "echo ok >/index.html; httpd -p 8081 -h /; while sleep 0.2; do wget -qO- 127.0.0.1:8080; done &>/dev/null";
        let shop =
            json!({"name": "shop", "image": "localhost/app:1", "command": ["sh", "-c", script]});
        let mut objects = nginx.release(port);
        let containers = &mut objects[1]["spec"]["template"]["spec"]["containers"];
        containers.as_array_mut().unwrap().push(shop);
        objects
    };
    let [staging, production] = environments("upstream");
    let has = |test: &str| format!("kubectl get dexp -o json | jq -e 'any(.items[].spec; {test})'");
    staging.helm("server", &release("8081")).exits(0);
    production.helm("server", &release("8081")).exits(0);
    staging.until(&has(".log.containers[0].lines > 10"));

    staging.helm("server", &release("8082")).exits(0);
    staging.until(&has(".concerns and .outcome.result == \"Succeeded\""));
    staging.until(
        "kubectl events --for deploy/server | grep 'ChangeConcern.*errors in its log rose from 0'",
    );
    staging
        .ok("precedent incident deploy/server")
        .says("Its log has had new errors since");
    let [config, _] = release("8082");
    production.write("config.json", config.to_string());
    production.until_answered("kubectl replace -f config.json", |answer| {
        answer.contains("raised a concern in upstream-staging: errors in its log rose")
    });

    staging.ok("helm rollback server 1");
    staging.until(&has(".outcome.symptom == \"Degraded\""));
    staging
        .helm("server", &release("8082"))
        .is_held("this change failed before")
        .says("proxy_pass http://127.0.0.1:8081 -> http://127.0.0.1:8082")
        .says("connect() failed (111: Connection refused)")
        .says("HTTP/1.1\" 502");
}

#[test]
fn a_bad_directive_of_redis_is_recorded_with_its_line_and_denied_the_second_time() {
    let redis = Server {
        command: &["/usr/bin/redis-server", "/config/redis.conf"],
        file: "redis.conf",
        config: "port 8080\nsave \"\"\nmaxmemory-policy VALUE\n",
    };
    redis.is_stopped_the_second_time(
        &space("redis"),
        ["allkeys-lru", "lfu"],
        "config.redis.conf:maxmemory-policy allkeys-lru -> lfu",
        ">>> 'maxmemory-policy lfu'",
    );
}
