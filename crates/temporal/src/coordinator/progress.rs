//! Shows on the coordinator how a job is getting on, and keeps its transcript.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use shipwheel_agents::Redactor;
use shipwheel_agents::transcript::Entry;
use shipwheel_core::text::one_line;
use shipwheel_engine::exec::Control;
use shipwheel_engine::system::files;

use crate::activity::{Pulse, Spent};

/// The user is told when a job has waited this long for a worker.
const QUEUED: Duration = Duration::from_secs(5);

/// Says each thing once, however many jobs it befalls.
pub struct Remarks<'a> {
    remark: &'a (dyn Fn(&str) + Sync),
    said: Mutex<BTreeSet<String>>,
}

pub struct Progress<'a> {
    control: Control<'a>,
    remarks: &'a Remarks<'a>,
    redactor: &'a Redactor,
    /// `None` unless it is a turn.
    transcript: Option<PathBuf>,
    /// The transcripts of the workers that had the job before the present one.
    earlier: String,
    pulse: Pulse,
    queued_since: Option<Instant>,
    outage_since: Option<Instant>,
}

impl<'a> Remarks<'a> {
    pub fn new(remark: &'a (dyn Fn(&str) + Sync)) -> Self {
        Self { remark, said: Mutex::default() }
    }

    pub fn say(&self, text: &str) {
        if self.said.lock().unwrap_or_else(PoisonError::into_inner).insert(text.into()) {
            (self.remark)(text);
        }
    }
}

impl<'a> Progress<'a> {
    pub fn new(
        control: Control<'a>,
        remarks: &'a Remarks,
        redactor: &'a Redactor,
        transcript: Option<PathBuf>,
    ) -> Self {
        Self {
            control,
            remarks,
            redactor,
            transcript,
            earlier: Default::default(),
            pulse: Default::default(),
            queued_since: None,
            outage_since: None,
        }
    }

    pub fn spent(&self) -> &Spent {
        &self.pulse.spent
    }

    /// Takes in what the server knows of the job.
    pub fn see(&mut self, pulse: Option<Pulse>, is_taken: bool) {
        self.outage_since = None;
        if is_taken {
            self.queued_since = None;
        } else if self.queued_since.get_or_insert_with(Instant::now).elapsed() > QUEUED {
            self.remarks.say("waiting for a worker: none is free, or none is there");
        }
        if let Some(pulse) = pulse.filter(|pulse| *pulse != self.pulse) {
            if let Some(outage) = &pulse.outage {
                self.tell(&format!("waiting: worker {} {outage}", pulse.worker));
            }
            let is_news = !pulse.activity.is_empty() && pulse.activity != self.pulse.activity;
            self.take(pulse);
            if is_news {
                let Pulse { worker, activity, .. } = &self.pulse;
                (self.control.on_activity)(&self.redactor.redact(&format!("{worker}: {activity}")));
            }
        }
    }

    pub fn finish(&mut self, worker: &str, transcript: &str) {
        self.take(Pulse { worker: worker.into(), transcript: transcript.into(), ..self.pulse.clone() });
    }

    /// Says whether to try again.
    pub fn waits_out(&mut self, outage: &str, patience: Duration) -> bool {
        let waits = self.outage_since.get_or_insert_with(Instant::now).elapsed() < patience;
        if waits {
            self.tell(&format!("waiting: {outage}"));
        }
        waits
    }

    pub fn tell(&self, text: &str) {
        self.remarks.say(&self.redactor.redact(text));
    }

    fn take(&mut self, pulse: Pulse) {
        let worker = one_line(&pulse.worker);
        if worker != self.pulse.worker {
            self.earlier += &self.pulse.transcript;
            self.earlier += &format!("{}\n", serde_json::json!(Entry::Printed(format!("On worker {worker}"))));
            (self.control.on_worker)(&worker);
        }
        self.pulse = Pulse { worker, ..pulse };
        // Nothing is decided from a transcript, so a full disk must not cost the answer that was paid for.
        let _ = self.write_transcript();
    }

    fn write_transcript(&self) -> Option<()> {
        let path = self.transcript.as_ref()?;
        files::create_folder(path.parent()?).ok()?;
        let text = self.redactor.redact(&format!("{}{}", self.earlier, self.pulse.transcript));
        let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path).ok()?;
        file.write_all(text.as_bytes()).ok()
    }
}
