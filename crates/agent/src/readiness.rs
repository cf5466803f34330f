//! When the agent is ready. One whose probe did not load works on, but an install must not look complete.

use podvitals_kernel::ProbeError;

/// Why an agent with this error can never be ready, unless that was asked for.
pub(super) fn blindness(error: Option<&ProbeError>, is_accepted: bool) -> Option<String> {
    let error = error.filter(|error| !is_accepted && !matches!(error, ProbeError::Off))?;
    Some(format!("the eBPF probe did not load: {error}"))
}

pub(super) fn check(has_listed: bool, blindness: Option<&str>) -> Result<(), String> {
    let unlisted = (!has_listed).then_some("the API server has not listed this node's pods yet; the log says why");
    unlisted.or(blindness).map_or(Ok(()), |why| Err(why.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_without_its_probe_is_ready_only_if_that_was_asked_for() {
        let ready = |error, is_accepted| check(true, blindness(error, is_accepted).as_deref());
        assert!(ready(Some(&ProbeError::Lockdown), false).unwrap_err().contains("lockdown=integrity"));
        for (error, is_accepted) in
            [(None, false), (Some(&ProbeError::Off), false), (Some(&ProbeError::Lockdown), true)]
        {
            assert_eq!(ready(error, is_accepted), Ok(()));
        }
    }
}
