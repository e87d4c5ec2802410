//! Builders of synthetic manifests, for tests.

use serde_json::{Value as Json, json};

use crate::change::Object;

#[derive(Clone, Debug)]
pub struct App(Json);

/// `prod/payments`, with one container.
pub fn app() -> App {
    let container = json!({"name": "app", "image": "registry.example/payments:2.5.0", "env": []});
    App(json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "payments", "namespace": "prod"},
        "spec": {"template": {"metadata": {"labels": {"app": "payments"}}, "spec": {"containers": [container]}}},
    }))
}

pub fn config_map(name: &str, data: Json) -> Json {
    let mut manifest = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "prod"}});
    manifest["data"] = data;
    manifest
}

pub fn object(manifest: &Json) -> Object {
    Object::read(manifest.clone(), "default").unwrap()
}

impl App {
    fn merge(mut self, pointer: &str, fields: Json) -> Self {
        let Json::Object(fields) = fields else { panic!("not an object") };
        self.0.pointer_mut(pointer).unwrap().as_object_mut().unwrap().extend(fields);
        self
    }

    fn variable(mut self, variable: Json) -> Self {
        self.0.pointer_mut("/spec/template/spec/containers/0/env").unwrap().as_array_mut().unwrap().push(variable);
        self
    }

    pub fn metadata(self, fields: Json) -> Self {
        self.merge("/metadata", fields)
    }

    pub fn pod(self, fields: Json) -> Self {
        self.merge("/spec/template/spec", fields)
    }

    pub fn container(self, fields: Json) -> Self {
        self.merge("/spec/template/spec/containers/0", fields)
    }

    pub fn within(self, namespace: &str) -> Self {
        self.metadata(json!({"namespace": namespace}))
    }

    /// Another service, with an image of its own.
    pub fn named(self, name: &str) -> Self {
        self.metadata(json!({"name": name})).container(json!({"image": format!("registry.example/{name}:1.0.0")}))
    }

    pub fn tag(self, tag: &str) -> Self {
        self.container(json!({"image": format!("registry.example/payments:{tag}")}))
    }

    pub fn memory(self, limit: &str) -> Self {
        self.container(json!({"resources": {"limits": {"memory": limit}}}))
    }

    pub fn env(self, name: &str, value: impl std::fmt::Display) -> Self {
        self.variable(json!({"name": name, "value": value.to_string()}))
    }

    pub fn key_ref(self, key: &str, config_map: &str) -> Self {
        self.variable(json!({"name": key, "valueFrom": {"configMapKeyRef": {"name": config_map, "key": key}}}))
    }

    pub fn env_from(self, config_map: &str) -> Self {
        self.container(json!({"envFrom": [{"configMapRef": {"name": config_map}}]}))
    }

    pub fn mounts(self, config_map: &str) -> Self {
        self.container(json!({"volumeMounts": [{"name": "config", "mountPath": "/etc/app"}]}))
            .pod(json!({"volumes": [{"name": "config", "configMap": {"name": config_map}}]}))
    }

    pub fn json(self) -> Json {
        self.0
    }
}

impl From<App> for Json {
    fn from(app: App) -> Self {
        app.0
    }
}
