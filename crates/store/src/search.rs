//! Searching pods by text, without reading them all.
//!
//! The index only narrows the pods down. It may be behind, so those that it lacks are always among the candidates.

use podvitals_model::Code::{self, *};
use rusqlite::Connection;

use crate::error::Result;
use crate::index::finding_mark;

/// What a search looks at, in SQL.
macro_rules! searched_text {
    () => {
        "concat(namespace, '/', name, ' ', workload, ' ', node, codes)"
    };
}

/// A pod has the first parameter in its text, or one of the second's [`synonyms`] in its codes.
pub(crate) const MATCHES: &str = concat!(
    "(instr(lower(",
    searched_text!(),
    "), lower(?)) OR codes != '' AND EXISTS (SELECT 1 FROM json_each(?) WHERE instr(codes, value)))"
);
/// With more, one of the latest pods is likely to match, and a walk back in time is quicker.
const MAX_CANDIDATES: usize = 10_000;
/// These many of a text's trigrams narrow it down well enough.
const MAX_TRIGRAMS: usize = 64;
/// Pods that one transaction adds.
const BATCH: usize = 1000;
/// A word is recognised from this many of its first letters.
const LEAST_LETTERS: usize = 4;

/// What kubectl shows and people say, and the findings behind it.
const SYNONYMS: &[(&[&str], &[Code])] = &[
    (&["oomkilled", "outofmemory"], &[OomLimit, OomTmpfs, OomNode, OomChild]),
    (&["crashloopbackoff"], &[CrashLoop]),
    (&["imagepullbackoff", "errimagepull", "errimageneverpull", "invalidimagename"], &[ImagePullFailed]),
    (&["createcontainerconfigerror"], &[ConfigMissing]),
    (&["createcontainererror", "runcontainererror", "starterror", "containercannotrun"], &[StartFailed]),
    (&["containercreating"], &[VolumeBlocked, SandboxFailed]),
    (&["failedmount", "failedattachvolume"], &[VolumeBlocked]),
    (&["failedscheduling"], &[Unschedulable]),
    (&["schedulinggated"], &[SchedulingGated]),
    (&["notready"], &[NotReady, ReadinessGate]),
    (&["segfault", "sigsegv", "sigabrt"], &[Crashed]),
    (&["sigterm"], &[StopSignalIgnored, StopTooSlow, ChildrenKilled, ExitBeforeDrain]),
    (
        &["sigkill", "137", "exit137"],
        &[StopSignalIgnored, StopTooSlow, KillStuck, UnexplainedExit, OomLimit, OomTmpfs, OomNode],
    ),
];

/// What else in a pod's codes counts as a match for `text`.
pub(crate) fn synonyms(text: &str) -> Vec<String> {
    let text = text.to_lowercase();
    let letters: String = text.chars().filter(|letter| !" _-".contains(*letter)).collect();
    let is_meant = |word: &&str| *word == letters || letters.len() >= LEAST_LETTERS && word.starts_with(&letters);
    let codes = SYNONYMS.iter().filter(|(words, _)| words.iter().any(is_meant)).flat_map(|(_, codes)| *codes);
    let as_code = text.contains(' ').then(|| text.replace(' ', "_"));
    codes.map(|code| finding_mark(*code)).chain(as_code).collect()
}

/// The pods that may have one of these texts, unless they are too many or a text is too short to tell.
pub(crate) fn candidates(db: &Connection, texts: &[String]) -> Result<Option<Vec<i64>>> {
    let Some(groups) = texts.iter().map(|text| all_trigrams(text)).collect::<Option<Vec<_>>>() else { return Ok(None) };
    let sql = "SELECT id FROM pods INDEXED BY pods_to_search WHERE NOT searchable AND namespace != ''
               UNION ALL SELECT rowid FROM search(?)";
    let mut select = db.prepare_cached(sql)?;
    let pods = select.query_map([groups.join(" OR ")], |row| row.get(0))?.take(MAX_CANDIDATES + 1);
    Ok(Some(pods.collect::<rusqlite::Result<Vec<i64>>>()?).filter(|pods| pods.len() <= MAX_CANDIDATES))
}

fn all_trigrams(text: &str) -> Option<String> {
    let letters: Vec<char> = text.chars().take(MAX_TRIGRAMS + 2).map(|it| if it == '\0' { '?' } else { it }).collect();
    let quoted = letters.windows(3).map(|trigram| format!("\"{}\"", String::from_iter(trigram).replace('"', "\"\"")));
    (letters.len() >= 3).then(|| format!("({})", Vec::from_iter(quoted).join(" AND ")))
}

/// Adds some of the pods that the index lacks, and says whether there may be more.
pub(crate) fn catch_up(db: &Connection) -> Result<bool> {
    let lacking = format!(
        "SELECT id FROM pods INDEXED BY pods_to_search WHERE NOT searchable AND namespace != '' ORDER BY id LIMIT {BATCH}"
    );
    let text = searched_text!();
    let add =
        format!("INSERT OR REPLACE INTO search (rowid, text) SELECT id, {text} FROM pods WHERE id IN ({lacking})");
    db.execute(&add, [])?;
    Ok(db.execute(&format!("UPDATE pods SET searchable = TRUE WHERE id IN ({lacking})"), [])? == BATCH)
}
