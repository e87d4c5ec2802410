//! An environment variable as settings.

use super::{Entry, arguments};
use crate::{model::Path, redact};

/// One setting for a variable, or one for each flag in the likes of `JAVA_OPTS`.
pub fn settings(name: &str, text: &str) -> Vec<(Path, Entry)> {
    let Some(words) = arguments::options_in(name, text) else {
        let setting = Path::variable(name);
        let entry = Entry::screened(setting.as_str(), text);
        return vec![(setting, entry)];
    };
    let words = words.iter().map(String::as_str);
    let secrets = redact::secrets_in(text);
    let mut settings = Vec::new();
    for (flag, given) in arguments::by_flag(words, name.contains("MYSQL"), redact::holds_secret) {
        let setting = if flag.is_empty() {
            Path::variable(name)
        } else {
            Path::flag_in_variable(name, flag)
        };
        let entry = Entry::of_flag(&setting, &given, &secrets);
        settings.push((setting, entry));
    }
    settings
}
