//! Ordinary objects, for the readers to edit.

use serde_json::{Value as Json, json};

pub fn deployment(timeout: &str) -> Json {
    let probe = json!({"httpGet": {"path": "/", "port": "http"}, "periodSeconds": 5, "failureThreshold": 3});
    let container = json!({
        "name": "app",
        "image": "registry.example/payments:2.5.0",
        "command": ["sh", "-c", "serve --pool=5"],
        "env": [
            {"name": "TIMEOUT", "value": timeout},
            {"name": "JAVA_OPTS", "value": "-Xmx1g"},
            {"name": "LEDGER_URL", "value": "http://ledger.prod.svc:80"},
            {"name": "MODE", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "MODE"}}},
        ],
        "envFrom": [{"prefix": "APP_", "configMapRef": {"name": "settings"}}],
        "ports": [{"name": "http", "containerPort": 8080}],
        "resources": {"requests": {"cpu": "500m"}, "limits": {"memory": "1Gi"}},
        "startupProbe": probe,
        "volumeMounts": [{"name": "config", "mountPath": "/etc/app"}],
    });
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "payments", "namespace": "prod", "annotations": {"precedent.dev/override": ""}},
        "spec": {
            "replicas": 2,
            "strategy": {"rollingUpdate": {"maxSurge": "25%", "maxUnavailable": 0}},
            "template": {
                "metadata": {"labels": {"app": "payments"}, "annotations": {"checksum/config": "ab12"}},
                "spec": {
                    "containers": [container],
                    "tolerations": [{"operator": "Exists"}],
                    "volumes": [{"name": "config", "configMap": {"name": "settings"}}],
                },
            },
        },
    })
}

pub fn config_map(data: &Json) -> Json {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "namespace": "prod"}, "data": data})
}
