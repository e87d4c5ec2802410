//! Kubernetes' selectors and tolerations, matched as the scheduler matches them.

use std::cmp::Ordering;

use k8s_openapi::{
    api::core::v1::{NodeSelectorRequirement, NodeSelectorTerm, Taint, Toleration},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};

use crate::{api::Text, objects::Node};

/// Whether a label with this value, or with none, meets one requirement.
pub fn satisfies(value: Option<&str>, operator: &str, values: Option<&[String]>) -> bool {
    let values = values.unwrap_or_default();
    let is_among = values.iter().any(|listed| value == Some(listed));
    match operator {
        "In" => is_among,
        "NotIn" => !is_among,
        "DoesNotExist" => value.is_none(),
        "Gt" => compare(value, values) == Some(Ordering::Greater),
        "Lt" => compare(value, values) == Some(Ordering::Less),
        _ => value.is_some(),
    }
}

fn compare(value: Option<&str>, values: &[String]) -> Option<Ordering> {
    let value: i64 = value?.parse().ok()?;
    let bound: i64 = values.first()?.parse().ok()?;
    Some(value.cmp(&bound))
}

/// A term with no requirement selects no node.
pub fn selects_node(term: &NodeSelectorTerm, node: &Node) -> bool {
    let labels = term.match_expressions.as_deref().unwrap_or_default();
    let fields = term.match_fields.as_deref().unwrap_or_default();
    let is_met = |wanted: &NodeSelectorRequirement, value| {
        satisfies(value, &wanted.operator, wanted.values.as_deref())
    };
    !(labels.is_empty() && fields.is_empty())
        && labels
            .iter()
            .all(|wanted| is_met(wanted, node.label(&wanted.key).map(Text::as_str)))
        && fields.iter().all(|wanted| is_met(wanted, Some(&node.name)))
}

pub fn selects_labels(selector: &LabelSelector, labels: &[(Text, Text)]) -> bool {
    let value_of = |key: &str| {
        let (_, value) = labels.iter().rfind(|(other, _)| other == key)?;
        Some(value.as_str())
    };
    let mut exact = selector.match_labels.iter().flatten();
    let mut expressions = selector.match_expressions.iter().flatten();
    exact.all(|(key, value)| value_of(key) == Some(value))
        && expressions.all(|wanted| {
            satisfies(
                value_of(&wanted.key),
                &wanted.operator,
                wanted.values.as_deref(),
            )
        })
}

pub fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    let key = toleration.key.as_deref().unwrap_or_default();
    let effect = toleration.effect.as_deref().unwrap_or_default();
    let value = toleration.value.as_deref().unwrap_or_default();
    let takes_any_value = !matches!(toleration.operator.as_deref(), None | Some("" | "Equal"));
    (key.is_empty() || key == taint.key)
        && (effect.is_empty() || effect == taint.effect)
        && (takes_any_value || value == taint.value.as_deref().unwrap_or_default())
}
