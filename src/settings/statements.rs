//! Cuts a file of directives into statements. They end at a semicolon, as in nginx, or with their line, as in Redis.

use std::ops::Range;

use crate::words::listed;

/// A file with one of these at the start of a line is HAProxy's, whose sections have no end but the next one.
const HAPROXY: &str = "global defaults frontend backend";
const OTHER_SECTIONS: &str =
    "listen resolvers peers userlist mailers cache ring program http-errors";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Directive,
    /// The start of a block or a section.
    Open,
    Close,
}

#[derive(Debug)]
pub struct Statement {
    pub kind: Kind,
    pub name: String,
    /// The words after the name, with one space between them.
    pub value: String,
    /// The numbers of its lines, from 0.
    pub lines: Range<usize>,
    /// What a program may refuse in how it is written.
    pub quirk: Option<&'static str>,
    /// The name of the statement after it in its block, once that is known.
    pub next: String,
}

impl Statement {
    fn new(kind: Kind, text: &str, lines: Range<usize>) -> Self {
        let mut words = text.split_whitespace();
        Self {
            kind,
            name: words.next().unwrap_or_default().into(),
            value: words.collect::<Vec<_>>().join(" "),
            lines,
            quirk: None,
            next: String::new(),
        }
    }

    fn close() -> Self {
        Self::new(Kind::Close, "", 0..0)
    }
}

/// There are none if a quotation is never closed, since nothing after it could be told apart.
pub fn of(text: &str) -> Option<Vec<Statement>> {
    let lines = || numbered(text).map(|(_, line)| without_comment(line));
    let directives = lines().filter(|line| !line.ends_with(['{', '}']));
    let ended = lines().filter(|line| line.contains(';') && line.ends_with([';', '}']));
    let ended = ended.count();
    if ended > 0 && ended * 3 >= directives.count() {
        by_semicolon(text)
    } else {
        Some(by_line(text))
    }
}

/// The lines that are neither blank nor comments.
fn numbered(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.split('\n').map(str::trim).enumerate();
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

/// A comment begins at a `#` that follows white space, outside quotation marks.
fn without_comment(line: &str) -> &str {
    let (mut quote, mut follows_space) = (None, false);
    for (at, c) in line.char_indices() {
        match (c, quote) {
            ('#', None) if follows_space => return line.get(..at).unwrap_or(line).trim_end(),
            ('"' | '\'', None) => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            _ => {}
        }
        follows_space = c.is_whitespace();
    }
    line
}

fn by_line(text: &str) -> Vec<Statement> {
    let is_haproxy =
        numbered(text).any(|(_, line)| listed(first_word(line), HAPROXY) && !line.ends_with('{'));
    let (mut statements, mut is_in_section) = (Vec::new(), false);
    for (number, written) in numbered(text) {
        let (line, lines) = (without_comment(written), number..number + 1);
        if let Some(title) = section_title(line, is_haproxy) {
            statements.extend(is_in_section.then(Statement::close));
            statements.push(Statement::new(Kind::Open, title, lines));
            is_in_section = true;
        } else if line == "}" || line.starts_with("</") {
            statements.push(Statement::close());
        } else if let Some(title) = line.strip_suffix('{').or_else(|| within('<', line, '>')) {
            statements.push(Statement::new(Kind::Open, title, lines));
        } else {
            statements.push(Statement {
                quirk: (line != written).then_some("with a comment after it"),
                ..Statement::new(Kind::Directive, line, lines)
            });
        }
    }
    statements.extend(is_in_section.then(Statement::close));
    statements
}

fn first_word(line: &str) -> &str {
    line.split_whitespace().next().unwrap_or_default()
}

fn within(start: char, line: &str, end: char) -> Option<&str> {
    line.strip_prefix(start)?.strip_suffix(end)
}

/// As in `[INPUT]` or `backend web`.
fn section_title(line: &str, is_haproxy: bool) -> Option<&str> {
    let word = first_word(line);
    if is_haproxy && (listed(word, HAPROXY) || listed(word, OTHER_SECTIONS)) {
        return Some(line);
    }
    within('[', line, ']')
}

fn by_semicolon(text: &str) -> Option<Vec<Statement>> {
    let mut scanner = Scanner::default();
    for (number, line) in text.split('\n').enumerate() {
        scanner.line = number;
        scanner.scan(line);
    }
    scanner.end_unfinished();
    scanner.quote.is_none().then_some(scanner.statements)
}

#[derive(Default)]
struct Scanner {
    statements: Vec<Statement>,
    /// The statement so far, and the line on which it began.
    text: String,
    first_line: usize,
    line: usize,
    quote: Option<char>,
    /// The braces of `${name}` open no block.
    is_in_variable: bool,
}

impl Scanner {
    fn scan(&mut self, line: &str) {
        let mut is_escaped = false;
        for c in line.chars().chain([' ']) {
            let starts_word = self.text.is_empty() || self.text.ends_with([' ', '\t', '(']);
            match c {
                _ if is_escaped => self.push(c),
                _ if self.quote.is_some() => {
                    self.quote.take_if(|quote| *quote == c);
                    self.push(c);
                }
                '"' | '\'' if starts_word => {
                    self.quote = Some(c);
                    self.push(c);
                }
                '#' if starts_word => return,
                '{' | '}' if self.is_in_variable || (c == '{' && self.text.ends_with('$')) => {
                    self.is_in_variable = c == '{';
                    self.push(c);
                }
                ';' if self.text.is_empty() => {
                    self.push(c);
                    self.end(Kind::Directive);
                }
                ';' => self.end(Kind::Directive),
                '{' => self.end(Kind::Open),
                '}' => {
                    self.end_unfinished();
                    self.statements.push(Statement::close());
                }
                _ => self.push(c),
            }
            is_escaped = c == '\\' && !is_escaped;
        }
    }

    fn push(&mut self, c: char) {
        if self.text.is_empty() {
            if c.is_whitespace() {
                return;
            }
            self.first_line = self.line;
        }
        self.text.push(c);
    }

    fn end(&mut self, kind: Kind) {
        let text = std::mem::take(&mut self.text);
        self.statements
            .push(Statement::new(kind, &text, self.first_line..self.line + 1));
    }

    fn end_unfinished(&mut self) {
        if self.text.is_empty() {
            return;
        }
        self.end(Kind::Directive);
        if let Some(unfinished) = self.statements.last_mut() {
            unfinished.quirk = Some("with no semicolon");
        }
    }
}
