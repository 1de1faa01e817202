//! A child process whose output is kept, and which cannot outlive its parent.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use parking_lot::Mutex;

use super::{PATIENCE, poll};

/// Past this size a log forgets its older half, since a demo may run for days.
const LOG_LIMIT: usize = 32 << 20;

/// What a process has written so far.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<String>>);

impl Log {
    pub fn text(&self) -> String {
        self.0.lock().clone()
    }

    pub fn contains(&self, text: &str) -> bool {
        self.0.lock().contains(text)
    }

    /// The last `count` lines.
    pub fn tail(&self, count: usize) -> String {
        let text = self.0.lock();
        let start = text.rmatch_indices('\n').nth(count).map_or(0, |(at, _)| at + 1);
        text[start..].to_owned()
    }

    fn push(&self, line: &str) {
        let mut text = self.0.lock();
        if text.len() > LOG_LIMIT {
            let half = text.floor_char_boundary(LOG_LIMIT / 2);
            text.drain(..half);
        }
        text.push_str(line);
    }
}

/// A running program, in a process group of its own. Dropping it kills the group.
pub struct Process {
    child: Child,
    guard: Child,
    reader: Option<JoinHandle<()>>,
    log: Log,
    status: Option<ExitStatus>,
}

impl Process {
    /// Starts `command`, with both of its outputs going to [`Self::log`].
    pub fn spawn(command: Command) -> Result<Self> {
        Self::spawn_adding_to(command, Log::default())
    }

    /// The same, with a copy of the output going to `history`.
    pub(super) fn spawn_adding_to(mut command: Command, history: Log) -> Result<Self> {
        // The guard's input ends when this process dies, even by SIGKILL, which runs no destructor.
        let mut guard = Command::new("/bin/sh")
            .args(["-c", r#"read -r group || exit; read -r _; kill -9 "-$group""#])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .context("cannot start /bin/sh")?;
        let (output, input) = std::io::pipe()?;
        let child = command.stdin(Stdio::null()).stdout(input.try_clone()?).stderr(input).process_group(0).spawn();
        let child = child.with_context(|| format!("cannot start {}", command.get_program().display()))?;
        if let Some(guard) = &mut guard.stdin {
            std::io::Write::write_all(guard, format!("{}\n", child.id()).as_bytes())?;
        }
        let log = Log::default();
        let logs = [history, log.clone()];
        let reader = std::thread::spawn(move || {
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                let line = format!("{}\n", String::from_utf8_lossy(&line));
                logs.iter().for_each(|log| log.push(&line));
            }
        });
        Ok(Self { child, guard, reader: Some(reader), log, status: None })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> &Log {
        &self.log
    }

    /// Signals the whole group, so that the signal also reaches a program under a runner.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        if let Some(status) = self.status {
            bail!("the process has already ended ({status})");
        }
        Ok(killpg(Pid::from_raw(self.id().cast_signed()), signal)?)
    }

    /// How it ended, if it has. The log is then complete.
    pub fn ended(&mut self) -> Option<ExitStatus> {
        if self.status.is_none() {
            self.status = Some(self.child.try_wait().ok()??);
            let _ = self.guard.kill();
            let _ = self.guard.wait();
            // Bounded, because a grandchild may hold the pipe open.
            let reader = self.reader.take()?;
            poll(Duration::from_secs(5), || reader.is_finished().then_some(()));
        }
        self.status
    }

    /// Waits for it to end by itself.
    pub fn wait(&mut self, limit: Duration) -> Result<ExitStatus> {
        poll(limit, || self.ended()).with_context(|| format!("still running after {limit:?}:\n{}", self.log.tail(40)))
    }

    /// Waits for `marker` in the output, and returns the word that follows it, such as an address.
    pub fn wait_for(&mut self, marker: &str) -> Result<String> {
        let outcome = poll(PATIENCE, || {
            let ended = self.ended();
            let text = self.log.0.lock();
            let word = text.split_once(marker).map(|(_, rest)| rest.split(char::is_whitespace).next().unwrap_or(rest));
            word.map(|word| Ok(word.to_owned())).or(ended.map(Err))
        });
        match outcome {
            Some(Ok(word)) => Ok(word),
            Some(Err(status)) => bail!("it ended ({status}) before it said {marker:?}:\n{}", self.log.tail(40)),
            None => bail!("it did not say {marker:?} within {PATIENCE:?}:\n{}", self.log.tail(40)),
        }
    }

    /// SIGKILL. Returns once the process is gone.
    pub fn kill(&mut self) {
        if self.signal(Signal::SIGKILL).is_ok() {
            let _ = self.child.wait();
        }
        self.ended();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
