//! The path of a link, which is read part by part. A commit's or a page's id is as random as a key, and is no secret.

use super::{about, shapes};
use crate::{text::split_before, words::listed};

/// A path with one of these in it leads to something that people read.
const PAGES: &str = "commit commits compare blob tree blame pull pulls pull-requests merge_requests issues releases \
    runs pipelines browse wiki pages docs document spreadsheets presentation folders d dashboard dashboards goto \
    board boards explore logs discover issue trace traces incidents archives blog posts questions";
/// So does any path on a host with one of these in its name.
const HOSTS_OF_PAGES: &str =
    "docs drive wiki notion gist confluence sharepoint figma medium youtube";
/// Unless one of these says that programs call it.
const CALLS: &str = "hook hooks webhook webhooks key token secret reset invite";

pub struct Link<'a> {
    /// All of the text up to the path, with the host.
    pub before_path: &'a str,
    host: &'a str,
    path: &'a str,
    pub after_path: &'a str,
}

impl<'a> Link<'a> {
    pub fn first_in(text: &'a str) -> Option<Self> {
        let (_, address) = text.split_once("://")?;
        let ends_path = |c: char| "?#&\"'`<>()[],;|".contains(c);
        let (host, from_path) = split_before(address, |c| c == '/' || ends_path(c));
        let (path, after_path) = split_before(from_path, ends_path);
        let mut link = Self {
            before_path: text.strip_suffix(from_path)?,
            host,
            path,
            after_path,
        };
        if let Some(fragment) = after_path.strip_prefix('#')
            && link.is_to_page()
        {
            // An anchor is part of the page's address.
            (_, link.after_path) = split_before(fragment, |c| c == '=' || ends_path(c));
        } else if link.is_to_page() {
            link.after_path = after_ids(after_path);
        }
        Some(link)
    }

    fn is_to_page(&self) -> bool {
        let is_host_of_pages = self
            .host
            .split('.')
            .any(|part| listed(part, HOSTS_OF_PAGES));
        (is_host_of_pages || self.has(PAGES)) && !self.is_called()
    }

    fn is_called(&self) -> bool {
        self.path.starts_with("/api/") || self.has(CALLS)
    }

    fn has(&self, words: &str) -> bool {
        let mut parts = self.path.split('/');
        parts.any(|part| listed(part, words) && !part.contains(char::is_uppercase))
    }

    pub fn secrets_in_path(&self) -> Vec<&'a str> {
        let parts = || self.path.split('/').flat_map(shapes::pieces_of);
        if self.is_to_page() {
            return parts().filter(|part| shapes::is_issued(part)).collect();
        }
        let is_called = self.is_called();
        let is_key = |part: &&str| {
            shapes::is_issued(part)
                || (shapes::is_token(part) && (is_called || !shapes::is_slug(part)))
        };
        let mut found: Vec<_> = parts()
            .map(|part| part.trim_end_matches('.'))
            .filter(is_key)
            .collect();
        // A key may be cut into several parts, none long enough to be told alone.
        found.extend(shapes::tokens_in(self.path).filter_map(from_first_jumbled_part));
        // A commit and a SHA-256 digest are longer than this.
        let last = self.path.trim_end_matches(['/', '.']).rsplit('/').next();
        found.extend(last.filter(|part| shapes::is_128_bit_hex(part)));
        found
    }
}

/// A page's query from the first parameter that is long enough for a key, and is not called an id.
fn after_ids(mut query: &str) -> &str {
    while let Some(rest) = query.strip_prefix(['?', '&']) {
        let (parameter, later) = split_before(rest, |c| "&#\"'`<>()[],;|".contains(c));
        let (name, _) = split_before(parameter, |c| c == '=');
        if !listed(about::last_word(name), "id uid list event origin")
            && shapes::tokens_in(parameter).next().is_some()
        {
            break;
        }
        query = later;
    }
    query
}

fn from_first_jumbled_part(mut path: &str) -> Option<&str> {
    loop {
        let (part, rest) = split_before(path, |c| c == '/');
        if shapes::is_jumbled(part) && !shapes::is_slug(part) {
            return Some(path);
        }
        path = rest.strip_prefix('/')?;
    }
}
