//! Cuts a file into settings, by the finest means that accounts for all of its text.

use super::{Entry, Settings, directives, formats, lines, quirks, tree};
use crate::{model::Path, redact};

/// How a file is cut into settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cut {
    ByKey,
    ByDirective,
    ByLine,
    #[default]
    Whole,
}

/// `whole` is the text of the ConfigMap's `key`, whose settings are to be below `name`.
pub fn finest(key: &str, name: &Path, whole: &str) -> (Cut, Settings) {
    let text = without_mark(whole);
    let by_key = formats::parse(key, text).and_then(|tree| tree::settings(name, &tree, text));
    let (cut, mut settings) = match by_key {
        Some(settings) => (Cut::ByKey, settings),
        None => by_directive(key, name, text).unwrap_or_else(|| without_keys(name, text)),
    };
    note_quirks(name, whole, cut, &mut settings);
    (cut, settings)
}

/// By line, or whole if it has only one.
pub fn plainest(name: &Path, whole: &str) -> Settings {
    let (cut, mut settings) = without_keys(name, without_mark(whole));
    note_quirks(name, whole, cut, &mut settings);
    settings
}

/// Without a byte order mark.
pub fn without_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

pub fn has_lines(text: &str) -> bool {
    text.trim().contains('\n')
}

/// Whether all of a file with no keys is a secret.
fn is_secret(name: &Path, text: &str) -> bool {
    text.contains("PRIVATE KEY") || (has_lines(text) && redact::names_secret(name.as_str()))
}

fn by_directive(key: &str, name: &Path, text: &str) -> Option<(Cut, Settings)> {
    // A key such as LOG_CONFIG, with one word in it, is a value.
    let is_value =
        !has_lines(text) && (!key.contains('.') || redact::is_secret(name.as_str(), text.trim()));
    if !directives::are_promised_by(key) || is_value || is_secret(name, text) {
        return None;
    }
    Some((Cut::ByDirective, directives::settings(name, text)?))
}

/// Notes on each setting what is particular about the whole file, and adds what is plainly wrong with it.
fn note_quirks(name: &Path, whole: &str, cut: Cut, settings: &mut Settings) {
    let is_keyless =
        matches!(cut, Cut::ByLine | Cut::ByDirective) && settings.iter().next().is_some();
    for quirk in quirks::of(name.as_str(), whole, is_keyless) {
        for (_, entry) in settings.iter_mut() {
            entry.note(quirk);
        }
    }
    if is_keyless
        && cut == Cut::ByLine
        && let Some(fault) = quirks::fault(name.below_field(), without_mark(whole))
    {
        settings.insert(None, name.clone(), fault.into());
    }
}

fn without_keys(name: &Path, text: &str) -> (Cut, Settings) {
    let entry = if is_secret(name, text) {
        Entry::secret(text)
    } else if has_lines(text) && !text.contains("BEGIN CERTIFICATE") {
        return (Cut::ByLine, lines::settings(name, text));
    } else {
        Entry::screened(name.as_str(), text.trim())
            .written_if(text != text.trim(), "with white space around it")
    };
    let mut settings = Settings::default();
    settings.insert(None, name.clone(), entry);
    (Cut::Whole, settings)
}
