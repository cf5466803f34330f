//! A notice as an Event of the core API.

use std::hash::Hasher;

use podvitals_cluster::EVENT_REPORTER;
use podvitals_model::{Code, Time};
use serde_json::{Value, json};
use siphasher::sip::SipHasher;

use super::queue::On;
use super::subject::Subject;
use crate::notice::{Notice, line};

/// The API's limit on a note, in bytes.
const NOTE: usize = 1024;
/// What a long summary leaves for the fix.
const LEAST_FIX: usize = 400;
/// Of the 253 bytes of a name, those that the hash leaves.
const NAME_PREFIX: usize = 236;

/// The same for every repeat, and in every release.
pub(super) fn name(subject: &Subject, notice: &Notice) -> String {
    let mut hasher = SipHasher::new();
    hasher.write(format!("{}/{}/{}", subject.uid, notice.code, notice.container.as_deref().unwrap_or("")).as_bytes());
    let prefix = subject.name[..subject.name.floor_char_boundary(NAME_PREFIX)].trim_end_matches(['.', '-']);
    format!("{prefix}.{:016x}", hasher.finish())
}

pub(super) fn new(name: &str, subject: &Subject, on: On, notice: &Notice, now: Time) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"namespace": subject.namespace, "name": name},
        "involvedObject": subject,
        "type": "Warning",
        "reason": reason(notice.code),
        "message": note(on, notice),
        "count": count(0, notice),
        "firstTimestamp": notice.time.min(now),
        "lastTimestamp": now,
        "source": {"component": EVENT_REPORTER},
        // This is `reportingController` in `events.k8s.io`.
        "reportingComponent": EVENT_REPORTER,
        "reportingInstance": "podvitals-hub",
    })
}

/// A merge patch of an Event that has that count.
pub(super) fn update(on: On, notice: &Notice, known: u64, now: Time) -> Value {
    json!({"message": note(on, notice), "count": count(known, notice), "lastTimestamp": now})
}

fn count(known: u64, notice: &Notice) -> i32 {
    known.saturating_add(notice.occurrences.into()).max(1).try_into().unwrap_or(i32::MAX)
}

/// `oom_limit` is `OomLimit`.
fn reason(code: Code) -> String {
    code.to_string().split('_').flat_map(|word| [word[..1].to_uppercase(), word[1..].to_owned()]).collect()
}

fn note(on: On, notice: &Notice) -> String {
    const FIX: &str = ". Fix: ";
    let pod =
        if on == On::Workload && !notice.pod.is_empty() { format!("Pod {}: ", notice.pod) } else { String::new() };
    let summary = pod + notice.summary.trim_end_matches('.');
    if notice.fix.is_empty() {
        return line(&summary, NOTE);
    }
    let summary = line(&summary, NOTE - FIX.len() - notice.fix.len().min(LEAST_FIX));
    line(&format!("{summary}{FIX}{}", notice.fix), NOTE)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::notice;

    #[test]
    fn a_note_fits_the_limit_with_its_fix_and_is_one_plain_line() {
        let short = notice("web-1", Code::OomLimit, Time::default());
        assert_eq!(note(On::Pod, &short), "app met oom_limit. Fix: Mend it.");
        assert_eq!(note(On::Workload, &short), "Pod web-1: app met oom_limit. Fix: Mend it.");
        let long = Notice { summary: "\x1b[2J\n".to_owned() + &"é".repeat(600), fix: "ü".repeat(500), ..short };
        let note = note(On::Workload, &long);
        assert!(note.len() <= NOTE && !note.contains(char::is_control), "{note}");
        assert!(note.contains(&format!("é…. Fix: {}", "ü".repeat(190))), "{note}");
    }

    #[test]
    fn a_name_is_valid_for_the_longest_pod_name_and_differs_by_code() {
        let pod = format!("{}-{}", "a".repeat(NAME_PREFIX - 1), "b".repeat(17));
        let [first, second] = [Code::OomLimit, Code::Crashed].map(|code| {
            let notice = notice(&pod, code, Time::default());
            name(&Subject::pod(&notice).unwrap(), &notice)
        });
        assert!(first.len() <= 253 && !first.contains("-.") && first != second, "{first}");
        assert!(Subject::pod(&notice("../secrets", Code::Crashed, Time::default())).is_none());
    }
}
