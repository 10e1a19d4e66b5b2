//! Child processes that never outlive the command. Launchers such as npx leave grandchildren, so each
//! child leads a process group (a job object on Windows), and the whole group is stopped.

use std::io;
use std::process::{ChildStderr, ChildStdin, ChildStdout, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};

use crate::capture::entry::Program;

/// How long a server has to exit after its stdin closes, and again after it is asked to.
const GRACE: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(10);

/// Global, since a signal handler has to reach them. A stopped child leaves its slot empty.
static CHILDREN: Mutex<Vec<Option<Box<dyn ChildWrapper>>>> = Mutex::new(Vec::new());

/// Stops its process group when dropped.
pub struct Child {
    slot: usize,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

fn children() -> MutexGuard<'static, Vec<Option<Box<dyn ChildWrapper>>>> {
    CHILDREN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a signal handler that is about to exit: a child in its own group does not get the terminal's
/// Ctrl-C. No child can be started afterwards.
pub fn stop_all_children() {
    let mut children = children();
    children.iter().flatten().for_each(|child| ask_to_stop(&**child));
    wait_until(|| children.iter_mut().flatten().all(|child| !matches!(child.try_wait(), Ok(None))));
    children.iter_mut().flatten().for_each(|child| drop(child.start_kill()));
    std::mem::forget(children);
}

impl Child {
    pub fn spawn(program: &Program) -> io::Result<(Self, Pipes)> {
        let mut command = CommandWrap::with_new(&program.command[0], |command| {
            command.args(&program.command[1..]).envs(program.env.iter().cloned()).current_dir(&program.folder);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        });
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);

        let mut children = children();
        let mut child = command.spawn()?;
        let pipes = child.stdin().take().zip(child.stdout().take()).zip(child.stderr().take());
        children.push(Some(child));
        let ((stdin, stdout), stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Self { slot: children.len() - 1 }, Pipes { stdin, stdout, stderr }))
    }

    /// Waits a moment for the process to exit by itself.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        let status = || children()[self.slot].as_mut()?.try_wait().ok()?;
        wait_until(|| status().is_some());
        status()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.exit_status().is_none() {
            children()[self.slot].iter().for_each(|child| ask_to_stop(&**child));
            self.exit_status();
        }
        // Even after a clean exit, since the group may have other members.
        let mut children = children();
        let Some(mut child) = children[self.slot].take() else { return };
        drop(child.start_kill());
        drop(children);
        drop(child.wait());
    }
}

#[cfg(unix)]
fn ask_to_stop(child: &dyn ChildWrapper) {
    const SIGTERM: i32 = 15;
    // It may have exited already.
    drop(child.signal(SIGTERM));
}

#[cfg(not(unix))]
fn ask_to_stop(_: &dyn ChildWrapper) {}

fn wait_until(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() && start.elapsed() < GRACE {
        sleep(POLL);
    }
}
