//! Keeps a finding's identity when the rules that computed it have changed, so that its waiver or ruling stands.

use shipwheel_core::measure::Measure;

/// Gives the findings of `now` the fingerprints that they had in `stored`, an earlier measure of the same item.
///
/// `measure_again` measures that earlier patch by today's rules, which tells what each stored finding is called now.
/// It is called only if a stored finding seems to be gone.
pub fn keep_fingerprints<E>(
    now: &mut Measure,
    stored: &Measure,
    measure_again: impl FnOnce() -> Result<Measure, E>,
) -> Result<(), E> {
    let stands = |fingerprint: &String| now.violations.iter().any(|violation| violation.fingerprint == *fingerprint);
    let violations_agree = now.violations.is_empty() || stored.violations.iter().all(|old| stands(&old.fingerprint));
    let secrets_agree = now.secrets.is_empty() || stored.secrets.iter().all(|old| now.secrets.contains(old));
    if violations_agree && secrets_agree {
        return Ok(());
    }
    let again = measure_again()?;
    for violation in &mut now.violations {
        let was_there = again.violations.iter().any(|earlier| earlier.fingerprint == violation.fingerprint);
        // A title names the file and the kind of weakening, of which there is one finding.
        if let Some(old) = stored.violations.iter().find(|old| was_there && old.title == violation.title) {
            violation.fingerprint.clone_from(&old.fingerprint);
        }
    }
    for secret in now.secrets.iter_mut().filter(|secret| again.secrets.contains(secret)) {
        if let Some(old) = stored.secrets.iter().find(|old| secret.starts_with(*old)) {
            secret.clone_from(old);
        }
    }
    now.secrets.dedup();
    Ok(())
}
