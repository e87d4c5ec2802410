//! Tests drive Precedent as its users do: through a shell.

#![allow(dead_code, reason = "each suite uses a part of this")]
#![allow(clippy::wrong_self_convention, reason = "assertions chain")]

pub mod cluster;
pub mod released;
pub mod server;

use std::{
    path::Path,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::Value as Json;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A folder to work in, with `precedent` on the path, the project at `$ROOT`, and never the user's own kubeconfig.
pub struct Shell {
    folder: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub command: String,
    pub status: i32,
    pub out: String,
    pub err: String,
}

/// A process that ends with the test.
pub struct Background(pub Child);

impl Drop for Background {
    fn drop(&mut self) {
        let _ = Command::new("kill").arg(self.0.id().to_string()).status();
        let _ = self.0.wait();
    }
}

impl Shell {
    pub fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    pub fn command(&self, script: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_precedent"))
            .parent()
            .unwrap()
            .display();
        let mut command = Command::new("bash");
        command
            .args(["-euo", "pipefail", "-c", script])
            .current_dir(self.path())
            .stdin(Stdio::null());
        command
            .env(
                "PATH",
                format!("{binaries}:{}", std::env::var("PATH").unwrap()),
            )
            .env("ROOT", ROOT);
        command
            .env("KUBECONFIG", self.path().join(".kubeconfig"))
            .env_remove("KUBERNETES_SERVICE_HOST")
            .env("NO_PROXY", "*")
            .env("no_proxy", "*");
        command
    }

    pub fn run(&self, script: &str) -> Ran {
        let output = self.command(script).output().unwrap();
        let [out, err] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ran {
            command: script.into(),
            status: output.status.code().unwrap_or(-1),
            out,
            err,
        }
    }

    #[track_caller]
    pub fn ok(&self, script: &str) -> Ran {
        self.run(script).exits(0)
    }

    pub fn start(&self, script: &str) -> Background {
        Background(
            self.command(&format!("exec {script}"))
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }
}

pub struct Ui {
    pub url: String,
    _server: Background,
}

impl Shell {
    pub fn ui(&self, options: &str) -> Ui {
        let mut server = Background(
            self.command(&format!("exec precedent ui --port 0 {options}"))
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
        );
        let line =
            std::io::BufRead::lines(std::io::BufReader::new(server.0.stdout.take().unwrap()))
                .next()
                .unwrap()
                .unwrap();
        Ui {
            url: line.trim_start_matches("Serving ").into(),
            _server: server,
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{self}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.out.contains(text) || self.err.contains(text),
            "expected {text:?} from {self}"
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.out.contains(text) && !self.err.contains(text),
            "did not expect {text:?} from {self}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self}"))
    }

    /// The gate denied it, for this reason.
    #[track_caller]
    pub fn is_held(self, reason: &str) -> Self {
        self.exits(1)
            .says("denied the request: held: ")
            .says(reason)
    }

    #[track_caller]
    pub fn warns(self, reason: &str) -> Self {
        self.exits(0).says("Warning: precedent: ").says(reason)
    }

    /// The gate had nothing to say. It warns of a review that it could not judge, and the tests install it so that a
    /// call that never reaches it is an error.
    #[track_caller]
    pub fn is_silent(self) -> Self {
        self.exits(0)
            .never_says("precedent: ")
            .never_says("precedent did not judge")
    }
}

impl std::fmt::Display for Ran {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "`{}`, which exited {}:\n{}\n{}",
            self.command, self.status, self.out, self.err
        )
    }
}

/// Waits for a real cluster to get there. The limit is for a hang, and measures nothing.
#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + Duration::from_mins(3);
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(state) => assert!(Instant::now() < deadline, "gave up waiting: {state}"),
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}
