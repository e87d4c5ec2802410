//! Finds in a state what a record stored of one, whichever release wrote the record.

use std::sync::Arc;

use super::{State, first_release, state::entries_in};
use crate::{
    api::{Change, Digest, Fingerprint, Reading, Text},
    model::{Path, Value},
    settings::{Entry, File, directives},
};

impl State {
    /// Its digests, made in the way that the stored ones were.
    pub fn digests_like(&self, stored: &Fingerprint) -> &Fingerprint {
        match stored.reading {
            Reading::V1 => &first_release::of(self).digests,
            Reading::V2 => self.digests_without_directives(),
            Reading::V3 | Reading::Other => &self.digests,
        }
    }

    /// Its digests as they would be if its files of directives were read by line.
    pub(super) fn digests_without_directives(&self) -> &Fingerprint {
        self.without_directives.get_or_init(|| {
            let by_line = |digest: Digest, file: &Arc<File>| {
                digest.replacing(file.digest(), file.without_directives().digest())
            };
            let has_directives = |key: &str| directives::are_promised_by(key);
            let mut digests = self.digests.clone();
            let files = self
                .files
                .values()
                .filter(|file| has_directives(file.name.below_field()));
            digests.settings = files.fold(digests.settings, by_line);
            for (name, digest) in &mut digests.config_maps {
                if let Some(config_map) = self.config_map(name) {
                    let keys = config_map.keys().filter(|key| has_directives(key));
                    *digest = keys
                        .filter_map(|key| config_map.file(key))
                        .fold(*digest, by_line);
                }
            }
            Box::new(digests)
        })
    }

    /// How one of its files differs in `after`, line by line.
    pub fn line_changes_to(&self, after: &Self, file: &Path) -> Vec<Change> {
        let [before, after] =
            [self, after].map(|state| state.file_of(file).map(|file| file.lines().clone()));
        before
            .unwrap_or_default()
            .changes_to(&after.unwrap_or_default())
    }

    /// Whether it has the settings that a record's digests were made of.
    pub fn is(&self, stored: &Fingerprint) -> bool {
        self.digest() == stored.settings || self.digests_like(stored).settings == stored.settings
    }

    /// Whether the workload's own part is as a record's digests have it, whatever its ConfigMaps say.
    pub fn has_template_of(&self, stored: &Fingerprint) -> bool {
        self.digests_like(stored).template == stored.template
    }

    /// Whether it is known to differ from those settings in order or spelling.
    pub fn is_respelt(&self, stored: &Fingerprint) -> bool {
        stored.is_read_as_today()
            && stored
                .spelling
                .is_some_and(|spelling| spelling != self.spelling())
    }

    /// As [`State::is_respelt`], but a comment or a blank line counts too.
    pub fn is_retyped(&self, stored: &Fingerprint) -> bool {
        stored.is_read_as_today() && stored.text.is_some_and(|text| text != self.text_digest())
    }

    /// Whether the release that made these digests took this for a setting at all.
    pub fn was_read_for(&self, stored: &Fingerprint, setting: &Path) -> bool {
        !stored.is_of_first_release() || !first_release::of(self).stamps.contains(setting)
    }

    /// The value of a setting that another release, or a person, has named in `stored`.
    ///
    /// Today the same text may be masked, taken for a stamp, or cut into other settings. So this looks underneath for
    /// the change's own two values. It never reveals any other.
    pub fn recognise<'a>(
        &'a self,
        stored: &'a Change,
        container: Option<&'a Text>,
    ) -> Option<&'a Value> {
        const UNKNOWN: &Value = &Value::SECRET;
        let today = self
            .values_for(stored, container)
            .next()
            .map(|(value, _)| value);
        if stored.item || (today.is_some() && today == stored.to.as_ref()) {
            return today;
        }
        let underneath = self.underneath(stored, container);
        let is_there = |value: &&Value| underneath.iter().any(|entry| entry.is_underneath(value));
        let known = stored.to.iter().chain(&stored.from).find(is_there);
        known.or(today).or(underneath.first().map(|_| UNKNOWN))
    }

    fn underneath(&self, stored: &Change, container: Option<&Text>) -> Vec<Entry> {
        let setting = &stored.setting;
        let mut found: Vec<Entry> = self.entries(setting, container).cloned().collect();
        found.extend(
            self.file_of(setting)
                .and_then(|file| file.underneath(setting)),
        );
        if let Some(template) = &self.template {
            found.extend(entries_in(&template.stamps, setting, container).cloned());
        }
        if setting.origin() == Path::ARGS {
            found
                .extend(entries_in(&first_release::of(self).commands, setting, container).cloned());
        }
        found
    }
}
