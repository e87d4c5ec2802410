//! TOML, unless it is nested so deeply that reading it would overflow the stack, which nothing can catch.
//!
//! The `toml` crate limits the parts of a dotted key, and the tables within tables, but the two multiply.

use serde::de::DeserializeOwned;
use toml_parser::{Source, lexer::TokenKind};

/// The paths of a deeper file are too long for it to be read by key in any case.
const DEEPEST: usize = 512;

pub fn parse<T: DeserializeOwned>(text: &str) -> Option<T> {
    if is_too_deep(text) {
        None
    } else {
        toml::from_str(text).ok()
    }
}

fn is_too_deep(text: &str) -> bool {
    // The depth inside each open bracket, and the dots in the key that is being read.
    let (mut depths, mut dots) = (Vec::new(), 0);
    for token in Source::new(text).lex() {
        match token.kind() {
            TokenKind::Dot => dots += 1,
            TokenKind::LeftCurlyBracket | TokenKind::LeftSquareBracket => {
                let depth = depths.last().unwrap_or(&0) + std::mem::take(&mut dots) + 1;
                if depth > DEEPEST {
                    return true;
                }
                depths.push(depth);
            }
            TokenKind::RightCurlyBracket | TokenKind::RightSquareBracket => {
                depths.pop();
                dots = 0;
            }
            TokenKind::Comma => dots = 0,
            // Within brackets, a key may stand on the line above its value.
            TokenKind::Newline if depths.is_empty() => dots = 0,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use serde_json::Value as Json;

    use super::*;

    fn nested(tables: usize, dots: usize) -> String {
        format!(
            "a = {}1{}",
            format!("{{{}a = ", "a.".repeat(dots)).repeat(tables),
            "}".repeat(tables)
        )
    }

    #[test]
    fn dotted_keys_in_nested_tables_do_not_overflow_the_stack() {
        assert_eq!(parse::<Json>(&nested(70, 70)), None);
        assert!(parse::<Json>(&nested(8, 70)).is_some());
    }

    #[test]
    fn dots_in_numbers_strings_and_other_keys_are_no_depth() {
        let line = |number| format!("a.b{number} = [0.5, {{c.d = \"{{.{{.\"}}] # {{.\n");
        assert!(parse::<Json>(&(0..600).map(line).collect::<String>()).is_some());
    }
}
