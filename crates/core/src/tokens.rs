//! Tokens that are known by their prefix.

/// Prefixes, the fewest characters that follow one, and what such a token is.
const TOKENS: [(&[&str], usize, &str); 12] = [
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], 30, "a GitHub token"),
    (&["glpat-"], 20, "a GitLab token"),
    (&["sk-ant-"], 24, "an Anthropic key"),
    (&["sk-proj-", "sk-svcacct-", "sk-or-"], 24, "an API key"),
    (&["sk-"], 32, "an API key"),
    (&["AKIA", "ASIA"], 16, "an AWS access key"),
    (&["xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"], 20, "a Slack token"),
    (&["AIza"], 35, "a Google API key"),
    (&["sk_live_", "rk_live_"], 20, "a Stripe key"),
    (&["npm_"], 36, "an npm token"),
    (&["hf_"], 34, "a Hugging Face token"),
    (&["pypi-AgE"], 40, "a PyPI token"),
];
const SHORTEST_TOKEN: usize = 20;

pub struct Token<'a> {
    pub value: &'a str,
    /// What it is, as in "a GitHub token".
    pub kind: &'static str,
}

/// The tokens in `text`.
pub fn find(text: &str) -> impl Iterator<Item = Token<'_>> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
    words.filter(|word| word.len() >= SHORTEST_TOKEN).filter_map(|value| Some(Token { value, kind: kind_of(value)? }))
}

/// Whether a variable's value begins as a token does. This is looser than [`find`], since withholding one costs little.
pub fn starts_like_one(value: &str) -> bool {
    let mut prefixes = TOKENS.iter().flat_map(|(prefixes, ..)| prefixes.iter());
    value.len() >= SHORTEST_TOKEN && prefixes.any(|prefix| value.starts_with(prefix))
}

fn kind_of(word: &str) -> Option<&'static str> {
    TOKENS.iter().find_map(|&(prefixes, length, kind)| {
        let (prefix, rest) = prefixes.iter().find_map(|prefix| Some((*prefix, word.strip_prefix(prefix)?)))?;
        let shaped = match prefix {
            "AKIA" | "ASIA" => rest.len() == length && !rest.contains(|c: char| c.is_lowercase() || "_-".contains(c)),
            // These also start ordinary names, such as `npm_config_…`.
            "sk-" | "npm_" | "hf_" => !rest.contains(['_', '-']),
            _ => rest.split(['_', '-']).any(|part| part.len() >= 10),
        };
        (shaped && rest.len() >= length).then_some(kind)
    })
}
