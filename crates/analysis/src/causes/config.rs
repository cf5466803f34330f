//! A Secret, a ConfigMap or a key that is missing. Kubelet's error names it, and podvitals may read neither kind.

use podvitals_model::observation::VolumeKind;
use podvitals_model::{CauseCode, Confidence};

use crate::draft::Cause;
use crate::lifecycle::Pod;

/// How kubelet's errors and `kubectl` write each kind.
const KINDS: [(&str, &str, VolumeKind); 2] =
    [("secret", "Secret", VolumeKind::Secret), ("configmap", "ConfigMap", VolumeKind::ConfigMap)];

pub(crate) struct MissingConfig<'a> {
    pub kind: &'static str,
    pub name: &'a str,
    /// The object exists, and lacks this.
    pub key: Option<&'a str>,
    /// The volume that wants it. Otherwise it is for the environment.
    pub volume: Option<&'a str>,
}

pub(crate) fn cause<'a>(pod: &'a Pod<'a>, error: &'a str) -> Option<Cause<'a>> {
    let quoted = |text: &'a str, before: &str| text.split_once(&format!("{before} \""))?.1.split_once('"');
    let volume = quoted(error, "for volume").map(|(volume, _)| volume);
    let missing = KINDS.into_iter().find_map(|(word, kind, volume_kind)| {
        let whole =
            || quoted(error, word).filter(|(_, rest)| rest.starts_with(" not found")).map(|(name, _)| (name, None));
        let of_variable = || {
            let (key, object) = error.split_once("couldn't find key ")?.1.split_once(&format!(" in {kind} "))?;
            Some((object.rsplit('/').next()?, Some(key)))
        };
        let of_item = || {
            let mounted =
                pod.spec.volumes.iter().find(|it| Some(it.name.as_str()) == volume && it.kind == volume_kind)?;
            Some((
                mounted.source.as_deref()?,
                Some(error.split_once("references non-existent")?.1.split_once("key: ")?.1),
            ))
        };
        let (name, key) = whole().or_else(of_variable).or_else(of_item)?;
        Some(MissingConfig { kind, name, key, volume })
    })?;
    let code = if missing.key.is_some() { CauseCode::KeyNotFound } else { CauseCode::ConfigNotFound };
    Some(Cause::new(code, Confidence::Observed, missing))
}
