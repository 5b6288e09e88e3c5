//! Stopping a step from another thread.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::sync::{Arc, Mutex};

use crate::mutex::lock;

/// A switch that stays on. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    cancelled: bool,
    bell: Option<(Arc<PipeReader>, PipeWriter)>,
}

impl Cancel {
    pub fn cancel(&self) {
        let mut state = lock(&self.0);
        state.cancelled = true;
        if let Some((_reader, mut writer)) = state.bell.take() {
            // Closing the pipe wakes its readers too, so a failed write loses nothing.
            let _ = writer.write(b"!");
        }
    }

    pub fn is_cancelled(&self) -> bool {
        lock(&self.0).cancelled
    }

    /// A pipe that becomes readable on cancellation, or `None` if that has already happened.
    pub(crate) fn bell(&self) -> io::Result<Option<Arc<PipeReader>>> {
        let mut state = lock(&self.0);
        if !state.cancelled && state.bell.is_none() {
            let (reader, writer) = io::pipe()?;
            state.bell = Some((Arc::new(reader), writer));
        }
        Ok(state.bell.as_ref().map(|(reader, _)| Arc::clone(reader)))
    }
}
