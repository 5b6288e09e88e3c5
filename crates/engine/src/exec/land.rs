//! Moves the local base to a commit that has passed the gate.

use shipwheel_core::job::{LandJob, Landed};

use crate::exec::fast_forward::FastForward;
use crate::exec::patches::Patches;
use crate::system::failpoint;
use crate::{Error, Result};

pub fn land(job: &LandJob, patches: &Patches, checkout: &FastForward) -> Result<Landed> {
    let (repo, tip) = (&patches.repo, patches.base()?);
    let (from, to) = (job.pass.from(), &job.pass.to().id);
    let landed = if tip.id != *from {
        // A killed run may have moved it already.
        if repo.is_ancestor(to, &tip.id)? { Landed::Done } else { Landed::Overtaken(tip) }
    } else if let Some(news) = committed_by_hand(job, patches)? {
        news
    } else if job.stops_at_branch {
        job.items.iter().try_for_each(|item| repo.keep_on_branch(item, to))?;
        Landed::OnBranch
    } else {
        match failpoint::around("land", || checkout.run(from, to)) {
            Ok(landed) => landed,
            Err(error @ (Error::Interrupted | Error::DiskFull { .. })) => return Err(error),
            Err(_) if patches.base()?.id != *from => Landed::Overtaken(patches.base()?),
            Err(error) => {
                let reason = format!("{} could not be fast-forwarded: {error}", checkout.base);
                Landed::Obstructed { reason, paths: Vec::new() }
            }
        }
    };
    if landed == Landed::Done {
        repo.retire_branches(&job.items)?;
    }
    Ok(landed)
}

fn committed_by_hand(job: &LandJob, patches: &Patches) -> Result<Option<Landed>> {
    for item in &job.items {
        if let Some(work) = patches.committed_by_hand(item)? {
            return Ok(Some(Landed::CommittedByHand(item.key.clone(), work.into())));
        }
    }
    Ok(None)
}
