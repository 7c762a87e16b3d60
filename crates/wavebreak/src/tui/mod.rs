//! `wavebreak debug --tui`: the command line's console, with panes around it.
//!
//! The console stays on the main thread, where the [`session`] answers for it. Another thread runs
//! the [`app`], which draws and never waits for the debugger. Only [`messages`] pass between them.

mod app;
mod controls;
mod draw;
mod editor;
mod highlight;
mod messages;
mod panes;
mod scene;
mod session;
mod streams;
mod terminal;
mod text;

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::mpsc::{SyncSender, channel, sync_channel};
use std::thread;

use anyhow::{Result, anyhow, ensure};
use ratatui::crossterm::event;
use signal_hook::consts::{SIGINT, SIGTSTP};
use signal_hook::iterator::Signals;

use self::app::App;
use self::messages::Update;
use self::session::Session;
use self::terminal::Screen;
pub use self::text::cut;
use crate::debug::{self, Arguments};

/// Whatever prints faster than the screen can take it waits once so many updates do.
const MAX_UPDATES: usize = 16;

pub fn main(arguments: Arguments) -> Result<ExitCode> {
    ensure!(
        io::stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|name| name != "dumb"),
        "--tui needs a terminal that can move its cursor"
    );
    let ((updates, inbox), (requests, asked)) = (sync_channel(MAX_UPDATES), channel());
    let screen = Screen::take_over()?;
    let (app, canvas) = (App::new(requests, streams::divert(updates.clone())?), screen.canvas());
    listen(&updates)?;
    let drawer = thread::Builder::new().name("screen".into()).spawn(|| app.run(canvas, inbox))?;

    let session = Rc::new(Session { updates: updates.clone(), asked });
    let status = debug::open(arguments, session.clone()).and_then(|mut console| {
        session.begin(&mut console);
        debug::hold_session(console, false)
    });
    // The app may have ended first.
    let _ = updates.send(Update::Closed);
    drawer.join().map_err(|_| anyhow!("the screen has failed"))??;
    status
}

/// Passes on what the user does.
fn listen(updates: &SyncSender<Update>) -> io::Result<()> {
    let to_app = updates.clone();
    let read_terminal = move || {
        while event::read().is_ok_and(|event| to_app.send(Update::Terminal(event)).is_ok()) {}
        let _ = to_app.send(Update::Closed);
    };
    thread::Builder::new().name("keys".into()).spawn(read_terminal)?;

    let (mut signals, to_app) = (Signals::new([SIGINT, SIGTSTP])?, updates.clone());
    let forward = move || {
        let update =
            |signal| if signal == SIGINT { Update::Interrupted } else { Update::Suspended };
        signals.forever().try_for_each(|signal| to_app.send(update(signal))).is_ok()
    };
    thread::Builder::new().name("key signals".into()).spawn(forward).map(drop)
}
