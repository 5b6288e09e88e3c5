//! The binary at a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::world::wait_until;

pub struct Pty {
    child: Child,
    keyboard: File,
    printed: Arc<Mutex<Vec<u8>>>,
    reader: Option<JoinHandle<()>>,
}

impl Pty {
    /// All three streams are the terminal.
    pub fn typed_at(command: Command) -> Self {
        Self::start(command, |command, device| {
            command.stdin(device.try_clone().unwrap());
        })
    }

    /// Only stdout and stderr are the terminal, which has this many columns and rows.
    pub fn watched(command: Command, (ws_col, ws_row): (u16, u16)) -> Self {
        Self::start(command, |_, device| {
            tcsetwinsize(device, Winsize { ws_col, ws_row, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        })
    }

    fn start(mut command: Command, prepare: impl FnOnce(&mut Command, &File)) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let device = File::from(rustix::fs::open(ptsname(&master, []).unwrap(), flags, Mode::empty()).unwrap());
        prepare(&mut command, &device);
        let child = command.stdout(device.try_clone().unwrap()).stderr(device).spawn().unwrap();

        let (keyboard, printed) = (File::from(master), Arc::<Mutex<Vec<u8>>>::default());
        let (mut output, shown) = (keyboard.try_clone().unwrap(), printed.clone());
        let reader = std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                shown.lock().unwrap().extend(&bytes[..count]);
            }
        });
        Self { child, keyboard, printed, reader: Some(reader) }
    }

    /// What has been printed since the last prompt was answered, with its escape codes.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.printed.lock().unwrap()).into()
    }

    /// Types `keys` once `text` has been shown and then `prompt`.
    pub fn at(&mut self, text: &str, prompt: &str, keys: &str) -> &mut Self {
        wait_until(|| self.raw().split_once(text).is_some_and(|(_, after)| after.contains(prompt)));
        self.printed.lock().unwrap().clear();
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// The exit code, once all that it printed has been read.
    pub fn finish(&mut self) -> Option<i32> {
        wait_until(|| self.child.try_wait().unwrap().is_some());
        self.reader.take().unwrap().join().unwrap();
        self.child.wait().unwrap().code()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}
