//! What a setting's name says about its effect.

use super::{Field, Path};
use crate::words::{among, listed, words};

/// The ends of the names by which runtimes are told how much memory to take.
const HEAP_OPTIONS: [&str; 6] = [
    "-Xmx",
    "-Xms",
    "RAMPercentage",
    "max-old-space-size",
    "GOMEMLIMIT",
    "MaxDirectMemorySize",
];

/// Every program has settings that are named with these words, and each means something else by them.
const GENERIC_WORDS: &str = "log logging level debug verbose verbosity format env environment mode profile profiles \
    active port host hostname url uri addr address listen bind name namespace path dir file config version timeout ms \
    seconds secs interval max min limit size count num workers worker threads concurrency replicas retries enabled \
    enable app service server http node java jvm tool opts options xmx xms memory cpu gomaxprocs gomemlimit gogc tz \
    lang v id db database user rust spring rails region value key pool metrics";

impl Path {
    /// Whether Kubernetes itself reads the setting as a quantity, so that it has no spelling.
    pub fn is_quantity(&self) -> bool {
        self.field() == Field::Resources || self.as_str().ends_with("sizeLimit")
    }

    pub fn is_resource_limit(&self) -> bool {
        self.as_str().starts_with("resources.limits.")
    }

    pub fn is_resource_request(&self) -> bool {
        self.as_str().starts_with("resources.requests.")
    }

    /// Whether it tells a runtime how much memory to take.
    pub fn is_heap_size(&self) -> bool {
        let is_option = |option: &&str| self.as_str().ends_with(option);
        HEAP_OPTIONS.iter().any(is_option) || words(self.leaf()).any(|word| among(word, &["heap"]))
    }

    /// Whether it tells a program how much to keep in memory: a heap, a cache or a buffer.
    pub fn is_memory_budget(&self) -> bool {
        let is_about_memory = |word| listed(word, "cache buffer buffers memory mem maxmemory");
        self.is_heap_size()
            || self
                .own_name()
                .is_some_and(|name| words(name).any(is_about_memory))
    }

    /// Whether it needs something that only some nodes have: a volume, or a port of their own.
    pub fn ties_pods_to_nodes(&self) -> bool {
        let path = self.as_str();
        self.field() == Field::HostNetwork
            || path.ends_with(".claimName")
            || path.ends_with(".hostPort")
            || path.contains(".volumeClaimTemplate")
    }

    /// Whether it makes the pods depend on a whole Secret.
    pub fn refers_to_secret(&self) -> bool {
        self.field() == Field::SecretVariables || self.as_str().ends_with(".secretName")
    }

    /// Whether it says where the program itself listens, as `--listen` and `HTTP_PORT` do and `DB_PORT` does not.
    pub fn is_listen_address(&self) -> bool {
        let Some(name) = self.own_name() else {
            return false;
        };
        let is_about_listening = |word: &str| listed(word, "port listen bind");
        let is_neutral = |word: &str| listed(word, "http server app web addr address");
        words(name).any(is_about_listening)
            && words(name).all(|word| is_about_listening(word) || is_neutral(word))
    }

    /// Whether a bare word under this name is a host.
    pub fn is_host_name(&self) -> bool {
        words(self.leaf())
            .any(|word| listed(word, "host hostname hosts addr address endpoint server"))
    }

    /// `DB_PORT` for `DB_HOST`.
    pub fn port_of_host(&self) -> Option<Self> {
        self.with_ending(HOST, PORT)
    }

    /// `DB_HOST` for `DB_PORT`.
    pub fn host_of_port(&self) -> Option<Self> {
        self.with_ending(PORT, HOST)
    }

    fn with_ending(&self, from: Spellings, to: Spellings) -> Option<Self> {
        from.into_iter().zip(to).find_map(|(from, to)| {
            let start = self.as_str().strip_suffix(from)?;
            Some(format!("{start}{to}").into())
        })
    }

    /// Whether the setting would mean the same in another service. A limit, a probe or `LOG_LEVEL` would not.
    pub fn is_distinctive(&self) -> bool {
        let Some(name) = self.own_name() else {
            return self.is_image();
        };
        // One word, such as QUEUE, means something different to every program.
        words(name).count() > 1 && words(name).any(|word| !listed(word, GENERIC_WORDS))
    }

    /// Whether a sentence names it: as the program does, such as `DB_POOL`, or whole, such as `resources.limits.cpu`.
    pub fn is_named_in(&self, sentence: &str) -> bool {
        let whole = self.as_str();
        let short = if self.field().is_read_by_program() && !self.is_line() {
            self.leaf()
        } else {
            whole
        };
        // A plain word, such as `image`, is in too many sentences to name anything.
        let is_short_telling = !short.chars().all(char::is_lowercase);
        sentence
            .split(|c: char| !c.is_alphanumeric() && !"_-.:".contains(c))
            .map(|word| word.trim_end_matches(['.', ':']))
            .any(|word| {
                (word == whole && whole.contains('.')) || (word == short && is_short_telling)
            })
    }
}

type Spellings = [&'static str; 3];
const HOST: Spellings = ["HOST", "Host", "host"];
const PORT: Spellings = ["PORT", "Port", "port"];
