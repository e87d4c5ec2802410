//! Fields of JSON that may have any shape.
//!
//! Assigning to `json["a"]["b"]` panics if `a` is a string or a list, and a user's manifest may make it either.

use serde_json::{Map, Value as Json};

pub trait Nested {
    /// The value below these keys, or null.
    fn at(&self, keys: &[&str]) -> &Self;
    /// Puts a value below these keys. Whatever is in the way, and is no object, becomes one.
    fn put(&mut self, keys: &[&str], value: impl Into<Json>);
}

impl Nested for Json {
    fn at(&self, keys: &[&str]) -> &Self {
        keys.iter()
            .try_fold(self, |json, key| json.get(key))
            .unwrap_or(&Self::Null)
    }

    fn put(&mut self, keys: &[&str], value: impl Into<Json>) {
        let Some((key, rest)) = keys.split_first() else {
            *self = value.into();
            return;
        };
        let mut fields = if let Self::Object(fields) = self.take() {
            fields
        } else {
            Map::new()
        };
        fields.entry(*key).or_insert(Self::Null).put(rest, value);
        *self = fields.into();
    }
}

/// The JSON merge patch that turns one object into another.
pub fn merge_patch(before: &Json, after: &Json) -> Map<String, Json> {
    let mut patch = Map::new();
    let objects = [before, after].into_iter().filter_map(Json::as_object);
    for field in objects.flat_map(Map::keys) {
        let (old, new) = (before.at(&[field]), after.at(&[field]));
        if old == new || patch.contains_key(field) {
            continue;
        }
        let value = if old.is_object() && new.is_object() {
            merge_patch(old, new).into()
        } else {
            new.clone()
        };
        patch.insert(field.clone(), value);
    }
    patch
}

/// Manifests say `null` wherever a template left a block empty.
pub fn or_default<'de, D, T>(input: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: serde::Deserialize<'de> + Default,
{
    <Option<T> as serde::Deserialize>::deserialize(input).map(Option::unwrap_or_default)
}

/// A string, or the number or boolean that someone left unquoted.
pub fn scalar_text(value: &serde_json::Value) -> Option<smol_str::SmolStr> {
    use serde_json::Value;
    match value {
        Value::String(text) => Some(text.into()),
        Value::Bool(_) | Value::Number(_) => Some(smol_str::ToSmolStr::to_smolstr(value)),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// As [`scalar_text`], with anything else empty.
pub fn text_of(value: &Json) -> smol_str::SmolStr {
    scalar_text(value).unwrap_or_default()
}

/// Anything but a list has none.
pub fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

/// Anything but an object has none.
pub fn fields(object: &Json) -> impl Iterator<Item = (&str, &Json)> {
    let fields = object.as_object().into_iter().flatten();
    fields.map(|(key, value)| (key.as_str(), value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_is_read_and_written_whatever_is_in_the_way() {
        let mut manifest = json!({"kind": "Service", "metadata": "oops"});
        assert_eq!(manifest.at(&["metadata", "name"]), &Json::Null);
        manifest.put(&["metadata", "name"], "shop");
        assert_eq!(
            manifest,
            json!({"kind": "Service", "metadata": {"name": "shop"}})
        );
        assert_eq!(manifest.at(&["metadata", "name"]), "shop");
    }
}
