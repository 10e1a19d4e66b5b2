//! One program, watched until it ends or its time is up. Its children end with it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::ExitStatus;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::limits::FILE_BYTES;
use crate::system::child::{Child, Program};

const POLL: Duration = Duration::from_millis(20);
/// How long the last lines have to arrive after the program exits. A child of its own may keep the pipe open.
const LAST_LINES: Duration = Duration::from_millis(500);
/// How long an interrupted program has to end by itself. Claude Code then still prints its totals, and after SIGTERM
/// it does not.
const WINDING_UP: Duration = Duration::from_secs(10);

pub enum ProgramEvent<'l> {
    Output(&'l [u8]),
    Log(&'l [u8]),
    /// It is about to be interrupted.
    TimeIsUp,
    /// Nothing came for a moment.
    Quiet,
}

pub enum Reaction<T> {
    Go,
    /// Ask it to end, and go on reading.
    Interrupt,
    Stop(T),
}

pub enum End<T> {
    Exited(ExitStatus),
    Interrupted,
    Stopped(T),
}

/// Gives `input` to the program, and each line that it prints to `watch`.
pub fn run<T>(
    program: &Program,
    input: String,
    timeout: Duration,
    mut watch: impl FnMut(ProgramEvent) -> Reaction<T>,
) -> io::Result<End<T>> {
    let (child, mut pipes) = Child::spawn(program)?;
    let deadline = Instant::now() + timeout;
    // These threads end when their pipes close. A program need not read its input, so no failure is an error.
    thread::spawn(move || pipes.stdin.write_all(input.as_bytes()));
    let (of_output, lines) = mpsc::sync_channel(1);
    let of_log = of_output.clone();
    thread::spawn(move || send_lines(pipes.stdout, true, &of_output));
    thread::spawn(move || send_lines(pipes.stderr, false, &of_log));

    let (mut exited, mut interrupted) = (None::<(ExitStatus, Instant)>, None::<Instant>);
    loop {
        let received = lines.recv_timeout(POLL);
        let mut reaction = watch(match &received {
            Ok((true, line)) => ProgramEvent::Output(line),
            Ok((false, line)) => ProgramEvent::Log(line),
            Err(_) => ProgramEvent::Quiet,
        });
        let is_drained = received == Err(RecvTimeoutError::Disconnected);
        exited = exited.or_else(|| Some((child.try_status()?, Instant::now())));
        if matches!(reaction, Reaction::Go) && exited.is_none() && interrupted.is_none() && Instant::now() > deadline {
            watch(ProgramEvent::TimeIsUp);
            reaction = Reaction::Interrupt;
        }
        match reaction {
            Reaction::Stop(reason) => return Ok(End::Stopped(reason)),
            Reaction::Interrupt if interrupted.is_none() => {
                interrupted = Some(Instant::now());
                if !child.interrupt() {
                    return Ok(End::Interrupted);
                }
            }
            _ => {}
        }
        match exited {
            Some((status, when)) if is_drained || when.elapsed() > LAST_LINES => {
                return Ok(if interrupted.is_some() { End::Interrupted } else { End::Exited(status) });
            }
            None if interrupted.is_some_and(|when| when.elapsed() > WINDING_UP) => return Ok(End::Interrupted),
            None if is_drained => thread::sleep(POLL),
            _ => {}
        }
    }
}

fn send_lines(pipe: impl Read, is_output: bool, sender: &mpsc::SyncSender<(bool, Vec<u8>)>) {
    let mut pipe = BufReader::new(pipe);
    loop {
        let mut line = Vec::new();
        let length = pipe.by_ref().take(FILE_BYTES).read_until(b'\n', &mut line).unwrap_or(0);
        if length == 0 || sender.send((is_output, line)).is_err() {
            return;
        }
    }
}
