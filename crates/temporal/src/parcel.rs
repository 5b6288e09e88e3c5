//! An order or its answer, with the commits that it names, as one encrypted file in one commit.
//!
//! The depot may be a public forge, which must show neither briefs and transcripts nor work that nobody has reviewed.
//! Only the base, which is the parcel's parent, is there in the clear.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac;
use ring::rand::{SystemRandom, generate};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use shipwheel_core::ids::Oid;
use shipwheel_core::job::{ItemRef, Job, JobOutcome, TurnJob, Workspace};
use shipwheel_core::rules::AgentName;
use shipwheel_engine::config::Shared;
use shipwheel_engine::git::{Repo, in_our_name};
use shipwheel_engine::{Error, Result};

const FILE: &str = "parcel";

#[derive(Serialize, Deserialize)]
pub enum Parcel {
    Order(Box<Order>),
    Answer(Box<Answer>),
    /// The tags on the base, from which a build may take its version. One such parcel serves a whole run.
    Tags(BTreeMap<String, Oid>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    /// Differs from run to run.
    pub run: String,
    pub branch: String,
    pub base: Oid,
    /// The ref of the parcel of tags and its key, if there are any.
    pub tags: Option<(String, Key)>,
    /// A base that has passed on the workers that were there at the time.
    pub green_base: Option<Oid>,
    pub settings: Shared,
    pub work: Work,
    /// The coordinator's folder, by which a brief names the files that come with it.
    pub handouts: PathBuf,
    pub pictures: BTreeMap<PathBuf, Bytes>,
}

#[derive(Clone, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "nearly all are of the large kind")]
pub enum Work {
    Job(Job),
    Vet,
    Examine { is_live: bool },
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub worker: String,
    /// `None` unless it is a turn's.
    pub asked: Option<Asked>,
    pub found: Found,
    pub transcript: String,
    /// What QA has saved, by file name.
    pub attachments: BTreeMap<String, Bytes>,
}

/// The turn that was asked for. A later run may ask for another under the same number.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Asked {
    pub name: String,
    pub question: String,
}

#[derive(Serialize, Deserialize)]
pub enum Found {
    Outcome(JobOutcome),
    Vetted { remarks: Vec<String>, stand_ins: Vec<AgentName> },
    Examined(Value),
}

#[derive(Clone)]
pub struct Bytes(pub Vec<u8>);

/// Opens the parcels at one ref.
#[derive(Clone, Serialize, Deserialize)]
pub struct Key(Bytes);

impl Work {
    pub fn turn(&self) -> Option<&TurnJob> {
        match self {
            Self::Job(Job::Turn(turn)) => Some(turn),
            _ => None,
        }
    }

    pub fn asked(&self) -> Option<Asked> {
        self.turn().map(|turn| Asked { name: turn.name(), question: turn.question.clone() })
    }

    /// The commits that a worker needs for it. `None` for a job that only the coordinator may do.
    pub fn commits(&self) -> Option<Vec<&Oid>> {
        fn work_of(item: &ItemRef) -> Vec<&Oid> {
            item.head.iter().flat_map(|head| [&head.commit, &head.fork]).collect()
        }
        let Self::Job(job) = self else { return Some(Vec::new()) };
        Some(match job {
            Job::Turn(turn) => match &turn.workspace {
                Workspace::Empty => Vec::new(),
                Workspace::Read { commit, .. } => vec![commit],
                Workspace::Review { commit, quoted_from, .. } => quoted_from.iter().chain([commit]).collect(),
                Workspace::Test { item, .. } => work_of(item),
                Workspace::Develop(work) => {
                    let tests = work.failing_tests.iter().flat_map(|tests| [&tests.before, &tests.after]);
                    tests.chain(&work.left_out.kept_in).chain(work_of(&work.item)).collect()
                }
            },
            Job::Check(order) => {
                let patches = order.patches.iter().flat_map(|patch| [&patch.commit, &patch.fork]);
                patches.chain(order.trial.iter().flat_map(|trial| &trial.tests_from)).chain([&order.commit]).collect()
            }
            Job::LintFix(item) => work_of(item),
            Job::Rebase { .. } | Job::Stage(_) | Job::Land(_) | Job::Forge { .. } => return None,
        })
    }
}

impl Found {
    /// The commits that the worker may have made.
    fn commits(&self) -> Vec<&Oid> {
        match self {
            Self::Outcome(JobOutcome::Turn(turn)) => {
                turn.head.iter().map(|head| &head.commit).chain(&turn.left_out.kept_in).collect()
            }
            Self::Outcome(JobOutcome::Checked(report)) => vec![&report.commit.id],
            Self::Outcome(JobOutcome::LintFixed(head)) => vec![&head.commit],
            _ => Vec::new(),
        }
    }
}

impl Parcel {
    /// Commits it on top of `base`. Whoever opens it has the `known` commits already.
    pub fn seal(&self, repo: &Repo, key: &Key, base: &Oid, known: &[&Oid]) -> Result<Oid> {
        let mut revisions = String::new();
        for commit in self.commits().into_iter().filter(|commit| *commit != base && !known.contains(commit)) {
            // Git may have collected a commit that a finding is only allowed to quote from.
            revisions.extend(repo.resolve(commit.as_str())?.map(|commit| format!("{commit}\n")));
        }
        let mut content = format!("{}\n", serde_json::json!(self)).into_bytes();
        if !revisions.is_empty() {
            for commit in known.iter().chain([&base]) {
                revisions.extend(repo.resolve(commit.as_str())?.map(|commit| format!("^{commit}\n")));
            }
            let pack = repo.git.call(["pack-objects", "--quiet", "--revs", "--thin", "--stdout"]);
            content.extend(pack.input(revisions.as_bytes())?.bytes()?);
        }
        let blob = repo.git.call(["hash-object", "-w", "--stdin"]).input(&key.encrypt(content)?)?.oid()?;
        let tree = repo.git.call(["mktree"]).input(format!("100644 blob {blob}\t{FILE}\n").as_bytes())?.oid()?;
        in_our_name(repo.git.call(["commit-tree", tree.as_str(), "-p", base.as_str(), "-m", "A parcel"])).oid()
    }

    /// Its commits are in `repo` afterwards.
    pub fn open(repo: &Repo, key: &Key, commit: &Oid) -> Result<Self> {
        let content = repo.read(&format!("{commit}:{FILE}"))?.and_then(|sealed| key.decrypt(sealed));
        let content = content.ok_or_else(|| unreadable("it is not the one that was sent"))?;
        let mut parts = content.splitn(2, |byte| *byte == b'\n');
        let parcel: Self = serde_json::from_slice(parts.next().unwrap_or_default()).map_err(unreadable)?;
        // Git would take anything else for an option.
        if !parcel.commits().into_iter().all(is_object_id) {
            return Err(unreadable("it names a commit that is none"));
        }
        if let Some(pack) = parts.next().filter(|pack| !pack.is_empty()) {
            repo.git.call(["unpack-objects", "-q"]).input(pack)?.run()?;
        }
        Ok(parcel)
    }

    fn commits(&self) -> Vec<&Oid> {
        match self {
            Self::Order(order) => {
                order.work.commits().into_iter().flatten().chain([&order.base]).chain(&order.green_base).collect()
            }
            Self::Answer(answer) => answer.found.commits(),
            Self::Tags(tags) => tags.values().collect(),
        }
    }
}

pub fn is_object_id(id: &Oid) -> bool {
    matches!(id.as_str().len(), 40 | 64) && id.as_str().bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn unreadable(why: impl ToString) -> Error {
    let problem = format!("a parcel between the coordinator and a worker cannot be used: {}", why.to_string());
    Error::refused(problem, "install the same build of Shipwheel on every machine")
}

impl Key {
    /// The same each time, so that a coordinator that was killed can open what has come meanwhile.
    pub fn derive(secret: &str, place: &str) -> Self {
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), place.as_bytes());
        Self(Bytes(tag.as_ref().into()))
    }

    fn cipher(&self) -> Option<LessSafeKey> {
        UnboundKey::new(&CHACHA20_POLY1305, &self.0.0).ok().map(LessSafeKey::new)
    }

    /// The nonce goes at the end.
    fn encrypt(&self, mut content: Vec<u8>) -> Result<Vec<u8>> {
        let mut seal = || {
            let nonce: [u8; NONCE_LEN] = generate(&SystemRandom::new()).ok()?.expose();
            self.cipher()?
                .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut content)
                .ok()?;
            Some(nonce)
        };
        let nonce = seal().ok_or_else(|| Error::Bug("a parcel cannot be encrypted".into()))?;
        content.extend(nonce);
        Ok(content)
    }

    fn decrypt(&self, mut sealed: Vec<u8>) -> Option<Vec<u8>> {
        let nonce = sealed.split_off(sealed.len().checked_sub(NONCE_LEN)?);
        let nonce = Nonce::try_assume_unique_for_key(&nonce).ok()?;
        let length = self.cipher()?.open_in_place(nonce, Aad::empty(), &mut sealed).ok()?.len();
        sealed.truncate(length);
        Some(sealed)
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(input)?).map(Self).map_err(serde::de::Error::custom)
    }
}
