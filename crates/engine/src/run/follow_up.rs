//! What review let wait becomes a draft issue, which the loop leaves alone until a person takes it up.

use shipwheel_core::events::Event;
use shipwheel_core::item::Item;
use shipwheel_core::ledger::{Finding, FindingStatus};
use shipwheel_trackers::local::NewIssue;

use crate::Result;
use crate::backlog::filing::Filing;
use crate::journal::Journal;
use crate::project::Project;
use crate::run::outgoing::Outgoing;
use crate::system::failpoint;

/// Writes the drafts of every shipped item that still lacks them, so a run that was killed is made up for by the next.
pub fn write_drafts(project: &Project, journal: &mut Journal) -> Result<()> {
    let is_due = |item: &Item| item.has_shipped() && !item.planning.followed_up && deferred(item).next().is_some();
    let due: Vec<_> = journal.state().items().filter(|item| is_due(item)).cloned().collect();
    for item in due {
        let filing = match project.landing_forge() {
            Some(forge) => Filing::on_forge(project, forge)?,
            None => Filing::open(project, journal.state())?,
        };
        let is_missing =
            |found: &&Finding| filing.issues.iter().all(|issue| !issue.body.contains(&origin(&item, found)));
        let missing = deferred(&item).filter(is_missing).zip(filing.next_id..);
        let redactor = project.redactor();
        let outgoing = Outgoing { project, redactor: &redactor };
        let mut drafts: Vec<_> = missing.map(|(found, id)| draft(&item, found, id, &outgoing)).collect();
        journal.append([(
            Some(item.key.clone()),
            Event::FollowedUp { issues: failpoint::around("drafts", || filing.write(&mut drafts))? },
        )])?;
    }
    Ok(())
}

fn deferred(item: &Item) -> impl Iterator<Item = &Finding> {
    item.gate.ledger.all().iter().filter(|finding| finding.status == FindingStatus::Deferred)
}

fn origin(item: &Item, finding: &Finding) -> String {
    format!("Deferred as {} in `{}`", finding.id, item.key)
}

fn draft(item: &Item, finding: &Finding, id: u64, outgoing: &Outgoing) -> NewIssue {
    let (report, said) = (&finding.report, finding.disposition.as_ref());
    let reason = said.and_then(|said| said.reason.as_ref()).map(|reason| format!(", for the reason `{reason}`"));
    let paragraphs = [
        Some(report.problem.clone()),
        report.file.as_ref().map(|file| format!("It is in `{file}`.")),
        report.fix.as_ref().map(|fix| format!("Suggested fix: {fix}")),
        Some(format!("{} ({}){}.", origin(item, finding), item.task.title, reason.unwrap_or_default())),
        said.and_then(|said| said.detail.clone()),
    ];
    NewIssue {
        id,
        title: outgoing.clean(&report.title),
        description: outgoing.clean(&paragraphs.into_iter().flatten().collect::<Vec<_>>().join("\n\n")),
        priority: Some(if report.severity.blocks() { "medium" } else { "low" }.into()),
        labels: vec!["follow-up".into()],
        draft: true,
        ..NewIssue::default()
    }
}
