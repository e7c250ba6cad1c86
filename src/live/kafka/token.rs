//! An OAuth token, from a command of the user's that prints one.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use crate::error::Problem;

const TIMEOUT: Duration = Duration::from_secs(30);
/// A token is used for all logins within this time. The clouds' tokens last for 15 minutes or more.
const KEPT_FOR: Duration = Duration::from_secs(60);

pub struct TokenCommand {
    line: String,
    last: Mutex<Option<(Instant, Result<String, Problem>)>>,
}

impl TokenCommand {
    pub fn new(line: &str) -> TokenCommand {
        TokenCommand { line: line.to_owned(), last: Mutex::default() }
    }

    pub fn token(&self) -> Result<String, Problem> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|(at, _)| at.elapsed() > KEPT_FOR);
        last.get_or_insert_with(|| (Instant::now(), self.run())).1.clone()
    }

    /// Runs the command. No error repeats the command or its output, since either may hold a secret.
    fn run(&self) -> Result<String, Problem> {
        let problem = |what: &str| {
            Problem::new(
                format!("the --token-command {what}"),
                "run that command by itself: it must print the token alone, on one line",
            )
        };
        let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
        let child = Command::new(shell)
            .args([flag, &self.line])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn();
        let mut child = child.map_err(|error| problem(&format!("does not start: {error}")))?;
        let stdout = child.stdout.take().expect("stdout is piped");
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || sender.send(std::io::read_to_string(stdout.take(1 << 16))));
        let began = Instant::now();
        let text = output.recv_timeout(TIMEOUT);
        while child.try_wait().is_ok_and(|status| status.is_none()) && began.elapsed() < TIMEOUT {
            std::thread::sleep(Duration::from_millis(10));
        }
        let status = child.kill().and_then(|()| child.wait());
        let text = text.map_err(|_| problem("did not end within 30 s"))?.unwrap_or_default();
        match text.trim() {
            _ if !status.is_ok_and(|status| status.success()) => Err(problem("failed")),
            token if token.is_empty() || !token.chars().all(|letter| letter.is_ascii_graphic()) => {
                Err(problem("printed no token"))
            }
            token => Ok(token.to_owned()),
        }
    }
}
