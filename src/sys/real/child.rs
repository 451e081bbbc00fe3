//! Child processes that cannot hang the run, prompt, or outlive it.

use std::io::{self, Cursor, ErrorKind, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};

use crate::sys::program::{Exit, Running};

const STDERR_LIMIT: u64 = 16 << 10;

/// A running program. Dropping it kills the program and all that it started.
pub struct Child {
    process: Box<dyn ChildWrapper>,
    pub stdout: Output,
    stderr: Receiver<Vec<u8>>,
}

impl Child {
    pub fn spawn(mut command: Command, timeout: Duration) -> io::Result<Self> {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        // A session of its own also takes away the terminal that a prompt would open.
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessSession);
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);
        #[cfg(unix)]
        let mut process = super::groups::spawn(&mut command)?;
        #[cfg(not(unix))]
        let mut process = command.spawn()?;
        let pipes = process.stdout().take().zip(process.stderr().take());
        let (stdout, mut stderr) = pipes.ok_or(ErrorKind::BrokenPipe)?;
        let (sender, start_of_stderr) = sync_channel(1);
        thread::spawn(move || {
            let mut start = Vec::new();
            let _ = stderr.by_ref().take(STDERR_LIMIT).read_to_end(&mut start);
            let _ = sender.send(start);
            // A full pipe would stall the program.
            let _ = io::copy(&mut stderr, &mut io::sink());
        });
        let stdout = Output::of(stdout, Instant::now() + timeout);
        Ok(Self { process, stdout, stderr: start_of_stderr })
    }
}

impl Read for Child {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stdout.read(buffer)
    }
}

impl Running for Child {
    fn finish(mut self: Box<Self>) -> io::Result<Exit> {
        let status = loop {
            match self.process.inner_mut().try_wait()? {
                Some(status) => break status,
                None if Instant::now() >= self.stdout.deadline => Err(ErrorKind::TimedOut)?,
                None => thread::sleep(Duration::from_millis(1)),
            }
        };
        // Whatever it left running may still hold the pipe.
        let _ = self.process.start_kill();
        let stderr = self.stderr.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
        Ok(Exit {
            succeeded: status.success(),
            status: status.to_string(),
            start_of_stderr: String::from_utf8_lossy(&stderr).into_owned(),
        })
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.start_kill();
        #[cfg(unix)]
        super::groups::forget(self.process.id());
        let _ = self.process.inner_mut().wait();
    }
}

/// A pipe whose reads fail with `TimedOut` after a deadline.
pub struct Output {
    chunks: Receiver<Vec<u8>>,
    current: Cursor<Vec<u8>>,
    deadline: Instant,
}

impl Output {
    fn of(mut pipe: impl Read + Send + 'static, deadline: Instant) -> Self {
        let (sender, chunks) = sync_channel(4);
        thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                if sender.send(buffer[..count].to_vec()).is_err() {
                    break;
                }
            }
        });
        Self { chunks, current: Cursor::default(), deadline }
    }

    /// The first line, without its ending and cut at `limit` bytes. `None` if there is no output.
    pub fn first_line(&mut self, limit: u64) -> io::Result<Option<String>> {
        let mut line = Vec::new();
        io::BufRead::read_until(&mut io::BufReader::new(self.take(limit)), b'\n', &mut line)?;
        Ok((!line.is_empty()).then(|| String::from_utf8_lossy(&line).trim().to_owned()))
    }
}

impl Read for Output {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.deadline.checked_duration_since(Instant::now());
        let left = left.ok_or(ErrorKind::TimedOut)?;
        if self.current.position() == self.current.get_ref().len() as u64 {
            match self.chunks.recv_timeout(left) {
                Ok(chunk) => self.current = Cursor::new(chunk),
                Err(RecvTimeoutError::Timeout) => return Err(ErrorKind::TimedOut.into()),
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            }
        }
        self.current.read(buffer)
    }
}
