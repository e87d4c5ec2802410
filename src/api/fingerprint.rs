use std::{borrow::Cow, collections::BTreeMap, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use thin_vec::ThinVec;

use super::{Change, Symptom, Text, ThinText, is_false};

/// Where the change stands in its workload's life. The controller writes this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    /// Created: a new workload. Updated: a new pod template. ConfigEdit: a ConfigMap edited in place.
    /// Found: the workload was already running. Restarted: pods failed with settings that had run well, or recovered.
    /// Added and Deleted: an object that has no pods came or went.
    #[expect(
        clippy::doc_markdown,
        reason = "kubectl explain shows this as plain text"
    )]
    pub trigger: Trigger,
    /// The state that the change replaced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Fingerprint>,
    /// The state that the change made.
    pub after: Fingerprint,
    /// The states of a found workload's old revisions, newest first.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<Fingerprint>")]
    pub earlier: ThinVec<Fingerprint>,
    /// Earlier changes that no healthy pod had run yet. They share the blame if this one fails.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<Change>")]
    pub untested: ThinVec<Change>,
    /// The record whose change this one wholly undoes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<ThinText>,
    /// Every record whose change this one reverses, the undos among them included.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<Text>")]
    pub reverses: ThinVec<Text>,
    /// The failure that this change tries to mend.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mends: Option<ThinText>,
    /// The fault of that failure is still in this state. If its pods show this symptom, the change is not blamed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inherits: Option<Symptom>,
    /// The workload was failing before this change, which is therefore not blamed. Only release 0.1 wrote this.
    #[serde(default, skip_serializing_if = "is_false")]
    pub already_failing: bool,
    /// The workload had not yet run well, in any state.
    #[serde(default, skip_serializing_if = "is_false")]
    pub never_ran: bool,
    /// Pods have been healthy with this edit of a ConfigMap, so it is no longer only stored. Of a new template: they
    /// had been healthy for a while when a dependent was failing, or it was undone.
    #[serde(default, skip_serializing_if = "is_false")]
    pub has_reached_pods: bool,
    /// The workload's revision, as `kubectl rollout history` numbers it. For a success, the last that passed a soak.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
    /// The keys that the change edited in ConfigMaps that the workload was reading.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<EditedKey>")]
    pub edited_keys: ThinVec<EditedKey>,
    /// The record of a denied edit to one of its ConfigMaps, just before. Only part of the release arrived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follows_denial: Option<ThinText>,
    /// The checksums on the template that moved with the change.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "Vec<MovedChecksum>")]
    pub checksums: ThinVec<MovedChecksum>,
    /// For an object that is no workload, the JSON merge patch that puts back exactly what it had. There is none if
    /// that would be long, or would hold a secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048))]
    pub undo_patch: Option<ThinText>,
}

/// A checksum that moved, which shows that a ConfigMap or a Secret did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MovedChecksum {
    /// Its annotation or variable, or secret/NAME for a Secret that has its hash in its name.
    pub name: Text,
    /// Only 16 bits of its new value, since that may be a password's hash. Exports leave them out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bits: Option<u16>,
    /// It moved in each of the three good releases before, and so says nothing.
    #[serde(default, skip_serializing_if = "is_false")]
    pub always_moves: bool,
}

impl Rollout {
    /// Whether the workload was failing when the change was made.
    pub fn is_attempt_to_mend(&self) -> bool {
        self.mends.is_some() || self.inherits.is_some() || self.already_failing
    }

    /// Whether the settings are in another order or spelling than they were.
    pub fn respells(&self) -> bool {
        let before = self.before.as_ref().and_then(|before| before.text);
        before.is_some() && before != self.after.text
    }

    pub fn changes_only_comments(&self) -> bool {
        let is_alike = |before: &Fingerprint| {
            before.is_same(&self.after) && before.spelling == self.after.spelling
        };
        self.respells() && self.before.as_ref().is_some_and(is_alike)
    }

    /// The first release did not note which fault an attempt to mend still had in it.
    pub fn knows_what_it_inherits(&self) -> bool {
        !self.after.is_of_first_release()
    }
}

/// One whole key of a ConfigMap, and what a rollback needs to know of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EditedKey {
    /// The ConfigMap's name.
    pub config_map: Text,
    /// The key's name.
    pub key: Text,
    /// All of its value before, byte for byte. A file, a secret or a long value is not kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub was: Option<Text>,
    /// The key did not exist before.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_new: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Trigger {
    Created,
    #[default]
    Updated,
    ConfigEdit,
    Found,
    Restarted,
    Added,
    Deleted,
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

/// Digests of a workload's settings. Secret values are no part of any of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Fingerprint {
    /// Of all that the pods get.
    pub settings: Digest,
    /// Of the workload's own part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<Digest>,
    /// Of each ConfigMap that it refers to, by name.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty", with = "as_map")]
    #[schemars(with = "BTreeMap<String, Digest>")]
    pub config_maps: ThinVec<(Text, Digest)>,
    /// Of the order and the spelling of the settings, which the other digests leave out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spelling: Option<Digest>,
    /// Of that, and of the comments and blank lines in its files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<Digest>,
    /// The rules by which objects were read into these settings. Without it, V1.
    #[serde(default, skip_serializing_if = "Reading::is_first")]
    pub reading: Reading,
}

impl Fingerprint {
    /// Otherwise the same objects may have other digests today, and a difference shows nothing.
    pub fn is_read_as_today(&self) -> bool {
        self.reading == Reading::CURRENT
    }

    /// Whether the two are of one state, however it was spelt.
    pub fn is_same(&self, other: &Self) -> bool {
        self.settings == other.settings && self.template == other.template
    }

    pub fn is_of_first_release(&self) -> bool {
        self.reading.is_first()
    }
}

/// The version of the rules that turn objects into settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Reading {
    #[default]
    V1,
    V2,
    V3,
    /// Of a later release.
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

impl Reading {
    pub const CURRENT: Self = Self::V3;

    #[expect(
        clippy::trivially_copy_pass_by_ref,
        reason = "serde passes a reference"
    )]
    fn is_first(&self) -> bool {
        *self == Self::V1
    }
}

/// A map on the wire and a list in memory, where a map of one entry costs ten times as much.
mod as_map {
    use super::{BTreeMap, Deserialize, Digest, Text, ThinVec};

    pub fn serialize<S: serde::Serializer>(
        pairs: &[(Text, Digest)],
        out: S,
    ) -> Result<S::Ok, S::Error> {
        out.collect_map(pairs.iter().map(|(name, digest)| (name, digest)))
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(
        input: D,
    ) -> Result<ThinVec<(Text, Digest)>, D::Error> {
        let mut pairs: ThinVec<_> = BTreeMap::deserialize(input)?.into_iter().collect();
        pairs.shrink_to_fit();
        Ok(pairs)
    }
}

/// The first 64 bits of a SHA-256. Records store these, so how one is made must never change.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(try_from = "Text", into = "String")]
pub struct Digest(u64);

impl Digest {
    pub fn of<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> Self {
        let mut digest = Digester::default();
        parts.into_iter().for_each(|part| digest.add(part));
        digest.finish()
    }

    /// The digest of a set, whatever the order of its members.
    pub fn of_set(members: impl IntoIterator<Item = Self>) -> Self {
        Self(
            members
                .into_iter()
                .fold(0, |sum, member| sum.wrapping_add(member.0)),
        )
    }

    /// The digest of the same set, with `new` in the place of its member `old`.
    pub fn replacing(self, old: Self, new: Self) -> Self {
        Self(self.0.wrapping_sub(old.0).wrapping_add(new.0))
    }

    /// Too few to find a password by, and enough to tell that it has changed.
    pub fn sixteen_bits(self) -> u16 {
        let [high, low, ..] = self.bytes();
        u16::from_be_bytes([high, low])
    }

    pub fn bytes(self) -> [u8; 8] {
        self.0.to_be_bytes()
    }

    /// Eight hex digits, for names and tokens.
    pub fn short(self) -> Text {
        smol_str::format_smolstr!("{:08x}", self.0 >> 32)
    }
}

/// Makes a [`Digest`] a part at a time.
#[derive(Default)]
pub struct Digester(Sha256);

impl Digester {
    pub fn add(&mut self, part: impl AsRef<[u8]>) {
        self.0.update(part);
        // No UTF-8 text has this byte, so parts cannot run together.
        self.0.update([0xff]);
    }

    pub fn finish(self) -> Digest {
        Digest(
            self.0
                .finalize()
                .iter()
                .take(8)
                .fold(0, |sum, byte| sum << 8 | u64::from(*byte)),
        )
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl TryFrom<Text> for Digest {
    type Error = &'static str;

    fn try_from(text: Text) -> Result<Self, Self::Error> {
        u64::from_str_radix(&text, 16)
            .map(Self)
            .map_err(|_| "expected a digest of 16 hex digits")
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

impl JsonSchema for Digest {
    fn schema_name() -> Cow<'static, str> {
        "Digest".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "pattern": "^[0-9a-f]{16}$"})
    }
}
