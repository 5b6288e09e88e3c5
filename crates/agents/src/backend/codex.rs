//! Starts Codex, with the user's own login and model settings. Its sandbox does not start inside ours, so it is
//! told our policy instead.

use std::io;

use serde_json::{Value, json};
use shipwheel_core::role::Access;

use super::codex_stream::CodexStream;
use super::{Context, Invocation, strict};
use crate::sandbox::Policy;

const FLAGS: &[&str] = &["exec", "--json", "--ephemeral", "--skip-git-repo-check"];

pub(super) fn invocation(context: &Context) -> io::Result<Invocation> {
    let Context { host, agent, turn, step, policy } = context;
    let env = host.env.without_session();
    let secrets: Vec<_> = env.secrets().map(|(name, _)| name).collect();
    let mut settings = vec![
        r#"approval_policy="never""#.to_owned(),
        format!("model_instructions_file={}", json!(step.file("system.md", turn.system)?)),
        // The project's context comes from the user's checkout, not from a worktree that an agent could edit.
        "project_doc_max_bytes=0".to_owned(),
        format!("projects={{{}={{trust_level=\"untrusted\"}}}}", json!(turn.cwd.to_string_lossy())),
        format!("shell_environment_policy.exclude={}", json!(secrets)),
    ];
    settings.extend(sandbox(turn.role.access(), policy.as_ref()));

    let mut args: Vec<String> = FLAGS.iter().map(|&flag| flag.into()).collect();
    args.extend(settings.iter().map(|setting| format!("--config={setting}")));
    args.push(format!("--output-schema={}", step.file("schema.json", &strict::schema(turn.schema).to_string())?));
    args.extend(agent.model.iter().map(|model| format!("--model={model}")));
    args.push("-".into());
    Ok(Invocation { args, env, input: turn.prompt.to_owned(), policy: None, stream: Box::<CodexStream>::default() })
}

fn sandbox(access: Access, policy: Option<&Policy>) -> Vec<String> {
    match (access, policy) {
        (Access::Nothing | Access::Read, _) => vec![r#"sandbox_mode="read-only""#.into()],
        (Access::Write, None) => vec![r#"sandbox_mode="danger-full-access""#.into()],
        (Access::Write, Some(policy)) => {
            let whole = |root: &&std::path::PathBuf| {
                root.is_dir()
                    && !root.starts_with("/dev")
                    && !policy.protected.iter().any(|path| path.starts_with(root))
            };
            let roots: Value = policy.writable.iter().filter(whole).map(|root| root.to_string_lossy()).collect();
            vec![
                r#"sandbox_mode="workspace-write""#.into(),
                format!(
                    "sandbox_workspace_write={{network_access=true,exclude_slash_tmp=true,writable_roots={roots}}}"
                ),
            ]
        }
    }
}
