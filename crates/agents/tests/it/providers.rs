use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;
use shipwheel_agents::{Backend, Outcome, Provider};
use shipwheel_core::failure::FailureClass;
use shipwheel_core::role::Role;
use shipwheel_testkit::model::{ScriptedModel, Step, path_with_agents};

use crate::claude::log_in;
use crate::world::{World, answer, done, failure};

const FILE: &str = "home/.claude/providers/other.env";

fn provider(world: &mut World, vendor: &ScriptedModel) -> Backend {
    world.env.set("PATH", path_with_agents());
    let url = vendor.url();
    world.write(FILE, format!("ANTHROPIC_BASE_URL={url}\nANTHROPIC_AUTH_TOKEN=vendor-token-1\nTPR_MODEL=other-1\n"));
    Backend::Claude { provider: Provider::find("other", &world.env).unwrap() }
}

#[test]
fn a_third_party_sees_its_own_token_and_nothing_else() {
    let (mut world, own, vendor) = (World::new(), ScriptedModel::playing([done()]), ScriptedModel::playing([done()]));
    world.role = Role::ThirdParty;
    world.env.extend(own.claude_env());
    world.env.extend([
        ("ANTHROPIC_AUTH_TOKEN", "made-up-bearer"),
        ("ANTHROPIC_CUSTOM_HEADERS", "x-extra: made-up-header"),
        ("CLAUDE_CODE_OAUTH_TOKEN", "made-up-oauth"),
    ]);
    log_in(&world);
    let env = json!({"ANTHROPIC_BASE_URL": own.url(), "ANTHROPIC_API_KEY": "made-up-setting"});
    let settings = json!({"env": env, "apiKeyHelper": "echo made-up-helper"}).to_string();
    world.write("home/.claude/settings.json", &settings);
    world.write(world.cwd.join(".claude/settings.json"), &settings);

    let backend = provider(&mut world, &vendor);
    assert!(!format!("{backend:?}").contains("vendor-token-1"));
    let reply = world.ask(backend);
    assert_eq!((reply.outcome, reply.usage.cost_usd, reply.usage.unpriced_tokens), (answer(), 0.0, 1080));
    assert!(own.requests().is_empty());
    let [request] = &vendor.requests()[..] else { panic!("expected one request") };
    assert_eq!((request.model(), request.headers["authorization"].as_str()), ("other-1", "Bearer vendor-token-1"));
    assert!(!request.mentions("made-up") && !request.headers.contains_key("x-api-key"), "{:?}", request.headers);
}

#[test]
fn tokens_stand_in_for_the_budget_and_the_shell_has_no_token() {
    let (mut world, vendor) = (World::new(), ScriptedModel::playing([Step::bash("env")]));
    world.budget_usd = Some(0.007);
    let backend = provider(&mut world, &vendor);
    assert_eq!(world.ask(backend).outcome, Outcome::OverBudget);
    let seen = vendor.requests()[1].tool_results().concat();
    assert!(seen.contains("SHIPWHEEL_ROLE=dev") && !seen.contains("vendor-token-1"), "{seen}");
}

#[test]
fn a_429_that_speaks_of_a_usage_limit_is_one() {
    for (message, class) in [
        ("Usage limit reached for 5 hour. Your limit will reset at 2027-01-04 08:23:14", FailureClass::UsageLimit),
        ("Weekly/Monthly Limit Exhausted", FailureClass::UsageLimit),
        ("Too many requests", FailureClass::RateLimit),
    ] {
        let vendor = ScriptedModel::playing([Step::error(429, "rate_limit_error", message).header("retry-after", 0)]);
        let mut world = World::new();
        let backend = provider(&mut world, &vendor);
        assert_eq!(failure(world.ask(backend)).class, class, "{message}");
    }
}

#[test]
fn files_as_people_save_them_read_alike() {
    let mut world = World::new();
    world.env.set("VENDOR", "vendor");
    let clean = "ANTHROPIC_BASE_URL=https://v.example\nANTHROPIC_AUTH_TOKEN=vendor-token#1\nTPR_MODEL=other-1[1m]";
    let shell = "# mine\n\n export ANTHROPIC_BASE_URL=\"https://v.example\"  # it's new\nN=1\n\
                 export\tanthropic_auth_token = \"$VENDOR-${UNSET:-token}#${N}\"\nTPR_MODEL='other-1[1m]' \n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [clean.as_bytes(), shell.as_bytes(), windows.as_bytes(), &utf16] {
        world.write(FILE, saved);
        let provider = Provider::find("other", &world.env).unwrap().unwrap();
        assert_eq!(provider.model.as_deref(), Some("other-1[1m]"));
        assert_eq!(world.host().redactor().redact("<vendor-token#1>"), "<[redacted]>");
    }
    assert_eq!(Provider::names(&world.env), ["other"]);
    assert!(Provider::find("../providers/other", &world.env).unwrap().is_none());
}

#[test]
fn any_quoted_value_is_read_as_written_and_no_line_panics() {
    let world = World::new();
    let model = |value: &str| {
        world.write(FILE, format!("ANTHROPIC_BASE_URL=http://v\nANTHROPIC_AUTH_TOKEN=t\nTPR_MODEL={value}"));
        Provider::find("other", &world.env).map(|provider| provider.unwrap().model)
    };
    let config = Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let values = (r#"a[a依${}#=: "-]{0,12}z"#, r#"[a依${}()#=:'"\\ \n-]{0,16}"#);
    let outcome = TestRunner::new(config).run(&values, |(text, noise)| {
        let escaped = text.replace('$', "\\$").replace('"', "\\\"");
        for quoted in [format!("'{text}'"), format!("\"{escaped}\" # note")] {
            assert_eq!(model(&quoted).unwrap().as_ref(), Some(&text));
        }
        assert!(model(&noise).err().is_none_or(|error| error.to_string().contains("other.env")));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_bad_file_is_refused_with_its_cause_and_without_its_token() {
    let world = World::new();
    for (token, cause) in [
        ("", "ANTHROPIC_AUTH_TOKEN is missing or empty"),
        ("\" \" # to do", "ANTHROPIC_AUTH_TOKEN is missing or empty"),
        ("$UNSET", "ANTHROPIC_AUTH_TOKEN is missing or empty"),
        ("\"hush-123", "line 2 of"),
        ("$(pass show hush-123)", "runs a command"),
    ] {
        world.write(FILE, format!("ANTHROPIC_BASE_URL=https://v.example\nANTHROPIC_AUTH_TOKEN={token}\n"));
        let error = Provider::find("other", &world.env).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("other.env") && !error.contains("hush"), "{error}");
    }
}
