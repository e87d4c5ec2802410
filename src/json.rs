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
        keys.iter().try_fold(self, |json, key| json.get(key)).unwrap_or(&Self::Null)
    }

    fn put(&mut self, keys: &[&str], value: impl Into<Json>) {
        let Some((key, rest)) = keys.split_first() else {
            *self = value.into();
            return;
        };
        let mut fields = if let Self::Object(fields) = self.take() { fields } else { Map::new() };
        fields.entry(*key).or_insert(Self::Null).put(rest, value);
        *self = fields.into();
    }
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
        assert_eq!(manifest, json!({"kind": "Service", "metadata": {"name": "shop"}}));
        assert_eq!(manifest.at(&["metadata", "name"]), "shop");
    }
}
