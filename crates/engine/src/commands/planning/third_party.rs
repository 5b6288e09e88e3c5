//! Another vendor's opinion of a design. It is advice: nothing here touches the gate.

use shipwheel_agents::{Agent, BuiltIn, Provider};
use shipwheel_core::planning::feature::Name;
use shipwheel_core::role::Role;
use shipwheel_core::verdict::ReviewVerdict;

use crate::commands::planning::session::Planner;
use crate::documents::{Opinion, third_party_review};
use crate::plans::feature::{DESIGN, Feature, REQUIREMENTS, THIRD_PARTY_REVIEW};
use crate::project::{Project, agents, authored};
use crate::run::consult::{Consultant, Request};
use crate::system::clock::now;
use crate::{Error, Result};

/// Each opinion goes on top of the document as it arrives, so whatever that held stays. Returns its path too.
pub fn review(
    consultant: &Consultant,
    name: &Name,
    provider: Option<&str>,
    model: Option<&str>,
) -> Result<(String, Vec<Opinion>)> {
    let project = consultant.project;
    let feature = Feature::new(project, name)?;
    let (path, requirements) = (feature.path(THIRD_PARTY_REVIEW), feature.read(REQUIREMENTS)?);
    let design = feature.read(DESIGN)?.ok_or_else(|| feature.no_design(requirements.is_some()))?;
    let agents = reviewers(project, provider, model)?;
    // A document that cannot be added to is refused before any agent is paid.
    feature.read(THIRD_PARTY_REVIEW)?;
    let planner = Planner::take(project, feature.idea())?;
    let (mut opinions, mut failure) = (Vec::new(), None);
    for agent in &agents {
        consultant.observer.remark(&format!("{} is reviewing the design", agent.name));
        let brief = consultant.prompts.third_party(requirements.as_deref().unwrap_or_default(), &design);
        let request = Request { agent: Some(agent), ..Request::new(brief, planner.account()?) };
        let asked_at = now();
        let (opinion, given_at) = match consultant.ask_dated(&request, |verdict| Ok(opinion(agent, verdict))) {
            Err(error @ (Error::GaveUp { .. } | Error::Paused(_))) => {
                failure = Some(error);
                continue;
            }
            other => other?,
        };
        let older = feature.read(THIRD_PARTY_REVIEW)?.map(|older| format!("\n---\n\n{older}")).unwrap_or_default();
        let section = third_party_review(&opinion, &design, given_at);
        // An opinion that a killed command got may be in the document already.
        if given_at >= asked_at || !older.contains(&section) {
            authored::write(project, &path, &(section + &older))?;
        }
        opinions.push(opinion);
    }
    failure.map_or(Ok((path, opinions)), Err)
}

fn opinion(agent: &Agent, ReviewVerdict { mut findings, summary, .. }: ReviewVerdict) -> Opinion {
    findings.sort_by_key(|report| std::cmp::Reverse(report.severity));
    Opinion {
        provider: agent.provider_key(),
        model: agent.model_for(Role::ThirdParty).map(Into::into),
        summary,
        findings,
    }
}

/// A design goes only to a vendor that the user has named, or to the only one that they have set up.
fn reviewers(project: &Project, provider: Option<&str>, model: Option<&str>) -> Result<Vec<Agent>> {
    let (config, files) = (&project.config, Provider::names(&project.env));
    let configured = config.roles.specs(Role::ThirdParty);
    let name_in = |spec: &str| spec.split(':').next().unwrap_or_default().to_owned();
    let is_own_program = |spec: &String| config.agents.contains_key(&name_in(spec));
    let choices = || {
        let names: Vec<_> = files.iter().chain(config.agents.keys()).map(String::as_str).chain(["codex"]).collect();
        format!(
            "name one with --provider ({}), or add {}/providers/NAME.env with ANTHROPIC_BASE_URL, ANTHROPIC_AUTH_TOKEN and TPR_MODEL",
            names.join(", "),
            project.env.config_dir().display()
        )
    };
    let specs = match provider.map(|spec| (spec.to_owned(), name_in(spec))) {
        Some((spec, name)) if files.contains(&name) || is_own_program(&spec) || BuiltIn::named(&name).is_some() => {
            vec![spec]
        }
        Some((_, name)) => return Err(Error::refused(format!("there is no provider named `{name}`"), choices())),
        None if config.roles.names(Role::ThirdParty) => configured.to_vec(),
        None if files.len() == 1 => files.clone(),
        None if files.is_empty() && configured.iter().any(is_own_program) => configured.to_vec(),
        None => return Err(Error::refused("no provider is chosen for the third-party review", choices())),
    };
    let with_model = |spec: &String| model.map_or_else(|| spec.clone(), |model| format!("{}:{model}", name_in(spec)));
    specs.iter().map(|spec| agents::named(project, Role::ThirdParty, &with_model(spec))).collect()
}
