//! What the hub has derived of a pod and must remember. It is stored beside the history, not in it.

use std::collections::BTreeMap;

use podvitals_model::observation::{Gap, GapReason};
use podvitals_model::{Fact, Observation, PodHistory, Severity, Span, Time};

use crate::notified::Notified;

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Note {
    /// Since when its agent has been silent, on its node's clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) silent_since: Option<Time>,
    /// How long its workload usually took to start, when it started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) usual_start: Option<Span>,
    #[serde(default, skip_serializing_if = "Notified::is_empty")]
    pub(crate) notified: Notified,
    /// The findings that have been counted, by id. In format 1 these are the note's own keys.
    #[serde(flatten)]
    pub(crate) counted: BTreeMap<String, Severity>,
}

impl Note {
    pub(crate) fn read(text: Option<&str>) -> Self {
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    pub(crate) fn write(&self) -> Option<String> {
        serde_json::to_string(self).ok().filter(|text| text != "{}")
    }

    /// What it adds to the history.
    pub(crate) fn observations(&self, history: &PodHistory) -> Vec<Observation> {
        let silent_since = self.silent_since.map(|start| start + history.eras().ahead());
        let silence = silent_since.map(|start| (start, Fact::Gap(Gap::new(start, None, GapReason::AgentDown))));
        let usual = history.observations().first().zip(self.usual_start);
        let facts = silence.into_iter().chain(usual.map(|(first, usual)| (first.time, Fact::UsualStart(usual))));
        facts.map(|(time, fact)| Observation::of_pod(time, history.uid().clone(), fact)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_of_format_1_is_read() {
        let mut note = Note::read(Some(r#"{"node_lost/1":"critical"}"#));
        (note.usual_start, note.silent_since) = (Some(Span::secs(4)), Some(Time::from_nanos(1)));
        let again = Note::read(note.write().as_deref());
        assert_eq!(again.counted, [("node_lost/1".to_owned(), Severity::Critical)].into());
        assert_eq!((again.usual_start, again.silent_since), (note.usual_start, note.silent_since));
    }
}
