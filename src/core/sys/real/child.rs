//! Runs child processes with a timeout and without terminal access, and kills them when stackscan
//! exits.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};

use crate::core::sys::program::{ProgramExit, RunningProgram};

const MAX_STDERR_BYTES: usize = 16 << 10;

/// A running program. Dropping it kills the program and all of its child processes.
pub struct Child {
    process: Box<dyn ChildWrapper>,
    pub stdout: TimedPipeReader,
    stderr: Receiver<CapturedStderr>,
}

impl Child {
    pub fn spawn(mut command: Command, timeout: Duration) -> io::Result<Self> {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        // A new session also detaches the child from the terminal, so it cannot prompt the user.
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessSession);
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);
        #[cfg(unix)]
        let mut process = super::groups::spawn_and_record_process_group(&mut command)?;
        #[cfg(not(unix))]
        let mut process = command.spawn()?;
        let pipes = process.stdout().take().zip(process.stderr().take());
        let (stdout, stderr) = pipes.ok_or(ErrorKind::BrokenPipe)?;
        let (sender, receiver) = sync_channel(1);
        thread::spawn(move || sender.send(CapturedStderr::read(stderr)));
        let stdout = TimedPipeReader::new(stdout, Instant::now() + timeout);
        Ok(Self { process, stdout, stderr: receiver })
    }

    /// Kills the program if it is still running, and returns the line of standard error that best
    /// explains why it ended.
    pub fn kill_and_get_exit_message(&mut self) -> String {
        let CapturedStderr { panic_line, last_line, .. } = self.kill_and_read_stderr();
        let line = if panic_line.is_empty() { last_line } else { panic_line };
        String::from_utf8_lossy(&line).trim().into()
    }

    fn kill_and_read_stderr(&mut self) -> CapturedStderr {
        // Kill the whole process group first, because the program's child processes may still be
        // holding the stderr pipe open.
        let _ = self.process.start_kill();
        self.stderr.recv_timeout(Duration::from_secs(1)).unwrap_or_default()
    }
}

/// The parts of a program's standard error that are kept.
#[derive(Default)]
struct CapturedStderr {
    first_bytes: Vec<u8>,
    /// The first line of the most recent Go crash report.
    panic_line: Vec<u8>,
    last_line: Vec<u8>,
}

impl CapturedStderr {
    /// Reads the pipe to the end, because a full pipe would block the program.
    fn read(pipe: impl Read) -> Self {
        let mut pipe = BufReader::new(pipe);
        let mut kept = Self::default();
        let mut line = Vec::new();
        while let Ok(1..) = pipe.by_ref().take(MAX_STDERR_BYTES as u64).read_until(b'\n', &mut line)
        {
            kept.first_bytes.extend(line.iter().take(MAX_STDERR_BYTES - kept.first_bytes.len()));
            if line.starts_with(b"panic: ") || line.starts_with(b"fatal error: ") {
                kept.panic_line.clone_from(&line);
            } else if !line.trim_ascii().is_empty() {
                kept.last_line.clone_from(&line);
            }
            line.clear();
        }
        kept
    }
}

impl Read for Child {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stdout.read(buffer)
    }
}

impl RunningProgram for Child {
    fn wait_for_exit(mut self: Box<Self>) -> io::Result<ProgramExit> {
        let status = loop {
            match self.process.inner_mut().try_wait()? {
                Some(status) => break status,
                None if Instant::now() >= self.stdout.deadline => Err(ErrorKind::TimedOut)?,
                None => thread::sleep(Duration::from_millis(1)),
            }
        };
        let stderr = self.kill_and_read_stderr().first_bytes;
        Ok(ProgramExit {
            succeeded: status.success(),
            status: status.to_string(),
            start_of_stderr: String::from_utf8_lossy(&stderr).into_owned().into(),
        })
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.start_kill();
        #[cfg(unix)]
        super::groups::unregister_process_group(self.process.id());
        let _ = self.process.inner_mut().wait();
    }
}

/// A pipe whose reads fail with `TimedOut` after a deadline.
pub struct TimedPipeReader {
    chunks: Receiver<Vec<u8>>,
    current_chunk: Cursor<Vec<u8>>,
    deadline: Instant,
}

impl TimedPipeReader {
    fn new(mut pipe: impl Read + Send + 'static, deadline: Instant) -> Self {
        let (sender, chunks) = sync_channel(4);
        thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                // Keep reading even if the receiver is gone, because a full pipe would block the
                // program.
                let _ = sender.send(buffer[..count].to_vec());
            }
        });
        Self { chunks, current_chunk: Cursor::default(), deadline }
    }

    pub fn discard_remaining_output(&mut self) {
        self.chunks = sync_channel(0).1;
    }

    /// The first line, without its line ending and truncated to `limit` bytes. `None` if there is
    /// no output.
    pub fn read_first_line(&mut self, limit: u64) -> io::Result<Option<String>> {
        let mut line = Vec::new();
        BufReader::new(self.take(limit)).read_until(b'\n', &mut line)?;
        Ok((!line.is_empty()).then(|| String::from_utf8_lossy(&line).trim().to_owned()))
    }
}

impl Read for TimedPipeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let remaining = self.deadline.checked_duration_since(Instant::now());
        let remaining = remaining.ok_or(ErrorKind::TimedOut)?;
        if self.current_chunk.position() == self.current_chunk.get_ref().len() as u64 {
            match self.chunks.recv_timeout(remaining) {
                Ok(chunk) => self.current_chunk = Cursor::new(chunk),
                Err(RecvTimeoutError::Timeout) => return Err(ErrorKind::TimedOut.into()),
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            }
        }
        self.current_chunk.read(buffer)
    }
}
