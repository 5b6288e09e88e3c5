//! Where CI services look for their instructions.

/// The files and folders, from the top of a repository, that make a service run something.
pub const FILES: &[&str] = &[
    ".appveyor.yml",
    ".azure-pipelines",
    ".azure-pipelines.yml",
    ".buildkite",
    ".builds",
    ".build.yml",
    ".circleci",
    ".cirrus.star",
    ".cirrus.yml",
    ".codefresh",
    ".crow",
    ".crow.yml",
    ".drone.yml",
    ".forgejo/workflows",
    ".gitea/workflows",
    ".github/workflows",
    ".gitlab-ci.yml",
    ".gocd.yaml",
    ".harness",
    ".onedev-buildspec.yml",
    ".pipelines",
    ".prow",
    ".prow.yaml",
    ".rwx",
    ".semaphore",
    ".teamcity",
    ".tekton",
    ".travis.yml",
    ".vela.yml",
    ".woodpecker",
    ".woodpecker.yaml",
    ".woodpecker.yml",
    ".zuul.d",
    ".zuul.yaml",
    "Jenkinsfile",
    "appveyor.yml",
    "azure-pipelines.yml",
    "bamboo-specs",
    "bitbucket-pipelines.yml",
    "bitrise.yml",
    "buildkite.yml",
    "buildspec.yml",
    "ci_scripts",
    "cloudbuild.yaml",
    "codefresh.yml",
    "codemagic.yaml",
    "codeship-steps.yml",
    "screwdriver.yaml",
    "wercker.yml",
    "zuul.d",
    "zuul.yaml",
];
/// Folders whose files run only when one of [`FILES`] includes them.
const INCLUDED: &[&str] = &[
    ".azure",
    ".azuredevops",
    ".ci",
    ".forgejo/actions",
    ".gitea/actions",
    ".github/actions",
    ".gitlab/ci",
    ".jenkins",
];
const FORMATS: &[&str] = &["yml", "yaml", "json", "jsonnet", "star", "toml"];

/// Whether a CI service may read `path`. Services take several formats and names for a variant, such as
/// `azure-pipelines-nightly.yaml`, and many can be pointed at a subfolder.
pub(crate) fn reads(path: &str) -> bool {
    let path = format!("/{}/", path.to_lowercase());
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    // A link in place of `.github` would bring in other workflows.
    let is_parent = |known: &str| known.split_once('/').is_some_and(|(parent, _)| path.trim_matches('/') == parent);
    let is_variant = |known: &str| match (without_format(known), without_format(name)) {
        (Some(known), Some(stem)) => {
            stem.ends_with(known) && (known.starts_with('.') || stem == known)
                || stem.strip_prefix(known).is_some_and(|rest| rest.starts_with(['.', '-', '_']))
        }
        _ => false,
    };
    let mut known = FILES.iter().chain(INCLUDED).map(|known| known.to_lowercase());
    name.split(['.', '-', '_']).any(|word| word == "jenkinsfile")
        || known.any(|known| path.contains(&format!("/{known}/")) || is_parent(&known) || is_variant(&known))
}

fn without_format(name: &str) -> Option<&str> {
    name.rsplit_once('.').filter(|(_, format)| FORMATS.contains(format)).map(|(stem, _)| stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_service_is_read() {
        let read = ".woodpecker.yaml .woodpecker/test.yml .drone.star .drone.jsonnet .travis.yaml .cirrus.yml .github \
            Jenkinsfile.nightly ci/deploy.Jenkinsfile azure-pipelines-pr.yaml ci/lint.gitlab-ci.yml .gitlab/ci/a.yml \
            web/.circleci/config.yml .github/actions/a/action.yml cloudbuild.json .semaphore/semaphore.yml .ci/run";
        for path in read.split_whitespace().chain(FILES.iter().copied()) {
            assert!(reads(path), "{path}");
        }
        for path in ".github/ISSUE_TEMPLATE/a.yml src/woodpecker.rs build.yml docs/travis.yml src/drone.json".split(' ')
        {
            assert!(!reads(path), "{path}");
        }
    }
}
