//! The model's logs, cut to size as the kubelet cuts them.

use std::{collections::BTreeMap, fmt::Write};

use jiff::{SignedDuration, Timestamp};

use super::Cluster;
use crate::{
    api::Target,
    change::GivenSecrets,
    outcome::log::{MOST_BYTES, MOST_LINES, Reading, Stream},
    recorder::{LogAnswer, LogRequest},
};

/// A pod in one second of its life.
pub struct Writer {
    pub pod: usize,
    /// Its variable `MODE`.
    pub mode: String,
    pub second: i64,
    /// In seconds.
    pub age: i64,
}

/// The lines that a pod writes in a second.
type Program = Box<dyn Fn(&Writer) -> String>;

pub struct Logs {
    program: Program,
    /// An old pod is gone before it can be read.
    pub loses_old_pods: bool,
    /// How many containers' logs have been asked for.
    pub reads: usize,
    pub(super) answers: BTreeMap<Target, LogAnswer>,
}

impl Logs {
    pub fn of(program: impl Fn(&Writer) -> String + 'static) -> Self {
        Self {
            program: Box::new(program),
            loses_old_pods: false,
            reads: 0,
            answers: BTreeMap::new(),
        }
    }

    /// The last lines since the start of the stream's span, each with its time.
    fn tail(&self, mut writer: Writer, stream: &Stream) -> Vec<u8> {
        let (mut seconds, mut lines) = (Vec::new(), 0);
        while writer.second >= stream.span.start.as_second() && lines < MOST_LINES {
            let written = (self.program)(&writer);
            let count = i64::try_from(written.lines().count()).unwrap();
            let began = Timestamp::from_second(writer.second).unwrap();
            let mut text = String::new();
            for (number, line) in (0..).zip(written.lines()) {
                let at = began + SignedDuration::from_micros(number * 1_000_000 / count);
                writeln!(text, "{at} {line}").unwrap();
                lines += 1;
            }
            seconds.push(text);
            (writer.second, writer.age) = (writer.second - 1, writer.age - 1);
        }
        let all = seconds
            .iter()
            .rev()
            .flat_map(|text| text.split_inclusive('\n'));
        let tail: String = all.skip(lines.saturating_sub(MOST_LINES)).collect();
        let mut log = tail.into_bytes();
        log.truncate(MOST_BYTES);
        log
    }
}

impl Cluster {
    pub(super) fn read_logs(&mut self, target: &Target, request: &LogRequest) {
        let Some(mut logs) = self.logs.take() else {
            return;
        };
        let stand_in = self.world.inventory.stand_in_of(target);
        let runners = [
            Some(target.clone()),
            stand_in.map(|stand_in| stand_in.target()),
        ];
        let mut excerpts = Vec::new();
        for stream in &request.streams {
            logs.reads += 1;
            let kept = if logs.loses_old_pods { 1 } else { usize::MAX };
            let runners = runners.iter().flatten();
            let readable =
                runners.flat_map(|runner| self.workloads[runner].iter().rev().take(kept));
            for version in readable {
                let mut pods = version.pods.iter();
                let Some(pod) = pods.find(|pod| pod.id.to_string() == stream.pod) else {
                    continue;
                };
                let writer = Writer {
                    pod: pod.id,
                    mode: self.program_of(target, version).mode,
                    second: self.now.as_second() - 1,
                    age: self.now.duration_since(pod.created).as_secs() - 1,
                };
                let log = logs.tail(writer, stream);
                let reading = Reading::of(stream.clone(), &log, &request.known).unwrap();
                excerpts.push(reading.masked(Some(&GivenSecrets::default())));
            }
        }
        let asked_at = request.asked_at;
        logs.answers
            .insert(target.clone(), LogAnswer { asked_at, excerpts });
        self.logs = Some(logs);
    }
}
