//! Text in one word of memory.
//!
//! A replica holds every record, and most of a record's fields are empty or repeat its neighbour's. So optional text
//! is a [`ThinText`], a list is a `ThinVec`, and whatever else is seldom there is in a box.

use std::{borrow::Cow, fmt, ops::Deref, sync::Arc};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::Text;

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ThinText(Arc<Text>);

impl ThinText {
    pub fn text(&self) -> &Text {
        &self.0
    }

    pub fn to_text(&self) -> Text {
        self.text().clone()
    }
}

impl From<Text> for ThinText {
    fn from(text: Text) -> Self {
        Self(Arc::new(text))
    }
}

impl From<&str> for ThinText {
    fn from(text: &str) -> Self {
        Text::from(text).into()
    }
}

impl From<String> for ThinText {
    fn from(text: String) -> Self {
        Text::from(text).into()
    }
}

impl From<ThinText> for Text {
    fn from(thin: ThinText) -> Self {
        thin.to_text()
    }
}

impl PartialEq<Text> for ThinText {
    fn eq(&self, other: &Text) -> bool {
        self.text() == other
    }
}

impl AsRef<str> for ThinText {
    fn as_ref(&self) -> &str {
        self
    }
}

impl Deref for ThinText {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ThinText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.text(), f)
    }
}

impl fmt::Debug for ThinText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.text(), f)
    }
}

impl JsonSchema for ThinText {
    fn inline_schema() -> bool {
        Text::inline_schema()
    }

    fn schema_name() -> Cow<'static, str> {
        Text::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Text::json_schema(generator)
    }
}
