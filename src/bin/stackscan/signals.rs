//! Ends the programs that a run has started, and removes its temporary files, when the run itself
//! is told to end.

use std::sync::Mutex;
use std::{io, thread};

use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// Held from a signal until the process is gone.
static ENDING: Mutex<()> = Mutex::new(());

pub fn stop_programs_on_exit() -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGQUIT, SIGTERM])?;
    thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            let _ending = ENDING.lock();
            stackscan::stop_programs();
            // Dying of the signal tells a calling shell to stop too.
            let _ = emulate_default_handler(signal);
        }
    })?;
    Ok(())
}

/// Keeps a stopped run from reporting its killed programs as faulty.
pub fn wait_if_ending() {
    drop(ENDING.lock());
}
