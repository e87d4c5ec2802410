//! The end of a log of any length, in bounded memory.

use std::collections::VecDeque;

/// Of a longer line, the start is kept, and then [`CUT_SHORT`].
const LONGEST_LINE: usize = 32 << 10;
const MOST_BYTES: usize = 512 << 10;

/// What ends a line that has lost its end.
pub(super) const CUT_SHORT: char = '…';

/// Takes a log in pieces of any size, and keeps its last lines.
#[derive(Default)]
pub struct LogTail {
    lines: VecDeque<String>,
    /// Of `lines`, with their line breaks.
    bytes: usize,
    /// The line that has not ended yet. It takes one byte more than is kept, which shows that it is too long.
    open: Vec<u8>,
}

impl LogTail {
    pub fn push(&mut self, mut piece: &[u8]) {
        while let Some((line, rest)) =
            memchr::memchr(b'\n', piece).and_then(|at| piece.split_at_checked(at))
        {
            self.extend_line(line);
            self.end_line();
            piece = rest.strip_prefix(b"\n").unwrap_or(rest);
        }
        self.extend_line(piece);
    }

    pub fn finish(mut self) -> String {
        if !self.open.is_empty() {
            self.end_line();
        }
        Vec::from(self.lines).join("\n")
    }

    fn extend_line(&mut self, bytes: &[u8]) {
        let room = (LONGEST_LINE + 1).saturating_sub(self.open.len());
        self.open
            .extend_from_slice(bytes.get(..room).unwrap_or(bytes));
    }

    fn end_line(&mut self) {
        let mut line = String::from_utf8_lossy(&self.open).into_owned();
        if self.open.len() > LONGEST_LINE {
            // The last character may be half of one.
            line.pop();
            line.push(CUT_SHORT);
        }
        self.open.clear();
        self.bytes += line.len() + 1;
        self.lines.push_back(line);
        while self.bytes > MOST_BYTES
            && let Some(oldest) = self.lines.pop_front()
        {
            self.bytes -= oldest.len() + 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tail(log: &str, piece: usize) -> String {
        let mut tail = LogTail::default();
        log.as_bytes()
            .chunks(piece)
            .for_each(|piece| tail.push(piece));
        tail.finish()
    }

    #[test]
    fn a_short_log_is_kept_whole_however_it_arrives() {
        for piece in [1, 2, 100] {
            assert_eq!(tail("один\n\nдва", piece), "один\n\nдва");
        }
    }

    #[test]
    fn the_last_line_outlasts_any_before_it() {
        let many = format!("{}\n", "served ".repeat(200)).repeat(1_000);
        let one = format!("{}\n", "語".repeat(1_000_000));
        for before in [many, one] {
            let kept = tail(&format!("{before}FATAL unknown mode\n"), 8_000);
            assert!(kept.ends_with("\nFATAL unknown mode") && kept.len() <= MOST_BYTES);
            assert!(!kept.contains(char::REPLACEMENT_CHARACTER));
        }
    }

    #[test]
    fn a_long_line_keeps_its_start_and_says_that_it_was_cut() {
        let kept = tail(&format!("FATAL {}", "x".repeat(1_000_000)), 8_000);
        assert!(
            kept.starts_with("FATAL x") && kept.ends_with("x…") && kept.len() < 2 * LONGEST_LINE
        );
    }
}
