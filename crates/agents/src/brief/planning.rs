//! The briefs of the roles that plan. Their documents may be untracked, so each is given in the brief.

use shipwheel_core::brief::Brief;
use shipwheel_core::planning::design::is_refactor;
use shipwheel_core::planning::interview::Interview;
use shipwheel_core::role::Role;

use super::prompts::Prompts;

/// What the architect, or the writer of a spec, works from. Any of it may be blank.
#[derive(Clone, Copy, Debug, Default)]
pub struct Commission<'a> {
    /// The requirements or the PRD.
    pub asked: &'a str,
    /// The document to revise.
    pub current: &'a str,
    pub third_party_review: &'a str,
    pub feedback: &'a str,
    /// A line for each.
    pub earlier_designs: &'a str,
}

impl Prompts {
    pub fn interview(
        &self,
        role: Role,
        name: &str,
        interview: &Interview,
        current: &str,
        must_conclude: bool,
    ) -> Brief {
        let mut brief = self.brief(role);
        brief.material("The name that the owner gave it", name);
        brief.material("The idea", &interview.ideas.join("\n\n"));
        brief.material("The document so far, to revise in the light of the latest idea", current);
        for (exchange, number) in interview.exchanges.iter().zip(1..) {
            brief.material(&format!("Question {number}"), &exchange.question);
            brief.material(&format!("Answer {number}"), &exchange.answer);
        }
        let now = match must_conclude {
            true => {
                "The owner has ended the interview. Write the document with what is known, and list the rest as open questions."
            }
            false => "Ask your next question, or write the document.",
        };
        brief.instruct("Now", now);
        brief
    }

    /// For [`Role::Architect`] and [`Role::Spec`].
    pub fn design(&self, role: Role, commission: &Commission) -> Brief {
        let mut brief = self.brief(role);
        brief.stable(if role == Role::Spec { "The product document" } else { "The requirements" }, commission.asked);
        brief.material("Earlier designs in this project", commission.earlier_designs);
        brief.material("The document to revise", commission.current);
        brief.material("Third-party reviews of it, newest first", commission.third_party_review);
        brief.material("The owner's feedback", commission.feedback);
        let mut now = String::from(match commission.current.is_empty() {
            true => "Write the document.",
            false => "Revise the document so that it agrees with all of the above, and give the whole of it.",
        });
        if role == Role::Architect && is_refactor(commission.asked) {
            now.push_str(" This is a refactor, so it needs the Legacy Behavior Audit.");
        }
        brief.instruct("Now", &now);
        brief
    }

    pub fn third_party(&self, requirements: &str, design: &str) -> Brief {
        let mut brief = self.brief(Role::ThirdParty);
        brief.material("The requirements", requirements).material("The design", design);
        brief
    }

    /// `existing` has a line for each issue, and `proposed` is the split that `feedback` is about.
    pub fn issues(&self, prd: &str, spec: &str, existing: &str, proposed: &str, feedback: &str) -> Brief {
        let mut brief = self.brief(Role::Issues);
        brief.stable("The product document", prd).stable("The technical specification", spec);
        brief.material("Issues that exist", existing).material("Your last split, which was not written", proposed);
        brief.material("The owner's feedback", feedback).instruct("Now", "Give the issues.");
        brief
    }
}
