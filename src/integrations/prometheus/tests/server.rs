//! A real Prometheus on loopback, back-filled with synthetic series around one change.

use std::{
    fmt::Write,
    fs::{self, File},
    process::{Child, Command},
    time::{Duration, Instant},
};

use jiff::{SignedDuration, Timestamp};

use crate::outcome::signal::Windows;

/// All other times are seconds from this one. The series around it fit in one block.
const CHANGE: i32 = 1_767_229_200;
const FIRST: i32 = -2100;
const READY: i32 = 30;
const LAST: i32 = READY + 600;
/// How long each series exists.
pub const ALWAYS: (i32, i32) = (FIRST, LAST);
pub const OLD_POD: (i32, i32) = (FIRST, READY);
pub const NEW_POD: (i32, i32) = (0, LAST);

/// Those of the change, under the default soak.
pub fn windows() -> Windows {
    let time = |second: i32| Timestamp::from_second((CHANGE + second).into()).unwrap();
    let soak = SignedDuration::from_mins(10);
    Windows::new(soak, None, time(0), time(READY), time(LAST))
}

/// Something that Prometheus scrapes.
#[derive(Clone, Copy)]
pub struct Scrape {
    pub interval: i32,
    pub life: (i32, i32),
    /// How far into its life it is first scraped.
    pub offset: i32,
}

/// Samples in the `OpenMetrics` format.
#[derive(Default)]
pub struct Backfill(String);

impl Backfill {
    /// `growth` gives what the counter gains in each second. Scrapes are a little late, and one in the baseline is missed.
    pub fn counter(&mut self, series: &str, scrape: Scrape, growth: impl Fn(i32) -> f64) {
        let (start, end) = scrape.life;
        let mut total = 0.0;
        for second in start..=end {
            total += growth(second);
            let is_due = (second - start - scrape.offset).rem_euclid(scrape.interval) == 0;
            let is_missed = (-900..-900 + scrape.interval).contains(&second);
            if is_due && !is_missed {
                let (time, late) = (CHANGE + second, second.rem_euclid(7));
                writeln!(self.0, "{series} {total} {time}.0{late}").unwrap();
            }
        }
    }
}

pub struct Server {
    pub url: String,
    process: Child,
    folder: tempfile::TempDir,
}

impl Server {
    pub fn start(Backfill(samples): Backfill) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("samples"), samples + "# EOF\n").unwrap();
        fs::write(folder.path().join("prometheus.yml"), "").unwrap();
        let filled = Command::new("promtool")
            .args([
                "tsdb",
                "create-blocks-from",
                "openmetrics",
                "samples",
                "data",
            ])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(filled.status.success(), "{filled:?}");
        let process = Command::new("prometheus")
            .args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"])
            .arg("--web.listen-address=127.0.0.1:0")
            .current_dir(&folder)
            .stderr(File::create(folder.path().join("log")).unwrap())
            .spawn()
            .unwrap();
        let mut server = Self {
            url: String::new(),
            process,
            folder,
        };
        server.url = format!("http://{}", server.address_once_ready());
        server
    }

    /// Only its log says which port it was given.
    fn address_once_ready(&self) -> String {
        let deadline = Instant::now() + Duration::from_mins(2);
        loop {
            let log = fs::read_to_string(self.folder.path().join("log")).unwrap();
            let mut addresses = log
                .split_whitespace()
                .filter_map(|word| word.strip_prefix("address="));
            if log.contains("Server is ready")
                && let Some(address) = addresses.find(|address| !address.ends_with(":0"))
            {
                return address.into();
            }
            assert!(Instant::now() < deadline, "{log}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
