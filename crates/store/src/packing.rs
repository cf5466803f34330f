//! Moves the rows of pods that have come to rest into packs. It is for the hub: an agent ships from its rows.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use podvitals_model::{PodHistory, PodUid, Span, Time};
use rusqlite::{Connection, OptionalExtension};

use crate::database::{epoch, hash};
use crate::error::Result;
use crate::pack::{self, Line};
use crate::priority::Priority;
use crate::rows::{self, Version};
use crate::search;
use crate::store::Store;

/// Late Events have come by then.
const SETTLED: Span = Span::secs(20);
/// A running pod is packed when it has this many rows, and the first is this old. Most short pods are packed once.
const PACK_AFTER_ROWS: u32 = 12;
const PACK_AFTER_AGE: Span = Span::secs(600);
/// For this long after its end, somebody may well look at a healthy pod.
const WHOLE: Span = Span::secs(3600);
/// It ended before ?1 with no finding, is still whole, and awaits no review.
const TO_REDUCE: &str = "reducible AND worth = 0 AND severity IS NULL AND updated < ?1 AND due ISNULL";
/// A template is used for this long, so that the pod which it is made of does not stay for ever.
const TEMPLATE_PERIOD: Span = Span::secs(7 * 86_400);
/// Pods that are picked at once, and that one transaction takes.
const PASS: usize = 50_000;
const BATCH: usize = 64;

/// Takes out of a history what need not be kept.
type Reduce<'a> = &'a dyn Fn(&mut PodHistory);

/// A pack that is yet to be stored.
struct Pack {
    pod: i64,
    /// What it was made of.
    version: Version,
    template: i64,
    body: Vec<u8>,
    is_reduced: bool,
}

/// Those that a batch uses, as they are stored.
type Templates = HashMap<i64, Vec<u8>>;

impl Store {
    /// Packs the pods that have come to rest, and adds new ones to the index for searches. Call it every minute or so.
    ///
    /// `reduce` gets each pod that ended over an hour ago with no finding, once.
    pub fn pack(&self, now: Time, reduce: impl Fn(&mut PodHistory)) -> Result<()> {
        loop {
            let (pods, mut packed) = (self.read(|db| due(db, now))?, 0);
            for pods in pods.chunks(BATCH) {
                packed += self.pack_batch(pods, now, &reduce)?;
            }
            while self.write(search::catch_up)? {}
            if packed < PASS / 2 {
                return Ok(());
            }
        }
    }

    /// Other writers go on while it compresses. Returns how many pods they left alone meanwhile.
    fn pack_batch(&self, pods: &[i64], now: Time, reduce: Reduce) -> Result<usize> {
        let (read_in, packs, templates) = self.read(|db| {
            let (mut packs, mut templates) = (Vec::new(), Templates::new());
            for pod in pods {
                let reduce = is_to_reduce(db, *pod, now)?.then_some(reduce);
                packs.extend(make(db, *pod, now, reduce, &mut templates)?);
            }
            Ok((epoch(db)?, packs, templates))
        })?;
        self.write(|db| {
            let packs = if epoch(db)? == read_in { &packs[..] } else { &[] };
            packs.iter().map(|pack| store(db, pack, &templates).map(usize::from)).sum()
        })
    }
}

/// Packs one pod within the caller's transaction.
pub(crate) fn pack_now(db: &Connection, pod: i64, now: Time) -> Result<()> {
    let mut templates = Templates::new();
    make(db, pod, now, None, &mut templates)?.iter().try_for_each(|pack| store(db, pack, &templates).map(drop))
}

fn due(db: &Connection, now: Time) -> Result<Vec<i64>> {
    let sql = format!(
        "SELECT id FROM (SELECT pod, count(*) AS loose FROM observations GROUP BY pod) CROSS JOIN pods ON id = pod
         WHERE iif(worth < ?2, updated < ?3,
                   loose >= ?4 AND (SELECT min(time) FROM observations WHERE pod = pods.id) < ?5)
         UNION ALL
         SELECT id FROM pods INDEXED BY pods_to_reduce WHERE {TO_REDUCE} AND pack NOTNULL"
    );
    let [whole, settled, loose] = [WHOLE, SETTLED, PACK_AFTER_AGE].map(|age| (now - age).as_nanos());
    let mut select = db.prepare_cached(&sql)?;
    let pods =
        select.query_map((whole, Priority::Unfinished as i64, settled, PACK_AFTER_ROWS, loose), |row| row.get(0))?;
    Ok(pods.take(PASS).collect::<rusqlite::Result<_>>()?)
}

fn is_to_reduce(db: &Connection, pod: i64, now: Time) -> Result<bool> {
    let mut select = db.prepare_cached(&format!("SELECT 1 FROM pods WHERE {TO_REDUCE} AND id = ?2"))?;
    Ok(select.exists([(now - WHOLE).as_nanos(), pod])?)
}

fn make(
    db: &Connection,
    pod: i64,
    now: Time,
    reduce: Option<Reduce>,
    templates: &mut Templates,
) -> Result<Option<Pack>> {
    let sql = "SELECT uid, namespace, min(worth, 2) FROM pods WHERE id = ?";
    let known: Option<(String, String, i64)> =
        db.prepare_cached(sql)?.query_row([pod], |row| row.try_into()).optional()?;
    let Some((uid, namespace, priority)) = known else { return Ok(None) };
    let (lines, history) = current_lines(rows::lines(db, pod)?, PodUid::new(&uid), reduce)?;
    let text = pack::encode(&uid, lines.iter());
    if text.len() > pack::MAX_BYTES {
        return Ok(None);
    }
    let (is_reduced, period) = (reduce.is_some(), now.as_nanos() / TEMPLATE_PERIOD.as_nanos());
    let template = hash(&format!("{period} {namespace} {priority} {is_reduced} {}", programs(&history)));
    let stored = match templates.entry(template) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(new) => {
            new.insert(stored_template(db, template)?.map_or_else(|| new_template(&uid, &lines), Ok)?)
        }
    };
    // With a damaged template it stays in rows, until the pods that use that have gone.
    let Some(dictionary) = pack::decompress(stored, &[]) else { return Ok(None) };
    let body = pack::compress(&text, &dictionary)?;
    Ok(Some(Pack { pod, version: Version::of(db, pod)?, template, body, is_reduced }))
}

/// The lines in order, without those that are repeated, replaced or reduced away, and the history that they give.
fn current_lines(mut lines: Vec<Line>, uid: PodUid, reduce: Option<Reduce>) -> Result<(Vec<Line>, PodHistory)> {
    lines.sort_unstable();
    lines.dedup();
    let mut history = PodHistory::new(uid);
    history.extend(lines.iter().filter_map(|line| line.observation.clone()));
    if let Some(reduce) = reduce.filter(|_| lines.iter().all(|line| line.observation.is_some())) {
        let whole = history.clone();
        reduce(&mut history);
        for added in history.observations().iter().filter(|observation| !whole.contains(observation)) {
            lines.push(Line::new(serde_json::to_string(added)?, false));
        }
    }
    lines.retain(|line| line.observation.as_ref().is_none_or(|observation| history.contains(observation)));
    Ok((lines, history))
}

/// What pods with like histories share. Their workload would not do, since each bare pod is one of its own.
fn programs(history: &PodHistory) -> String {
    let containers = history.spec().into_iter().flat_map(|spec| &spec.containers);
    let repositories = containers.map(|it| (&it.name, it.image.rsplit_once(':').map_or(&*it.image, |(name, _)| name)));
    repositories.flat_map(|(name, repository)| [name, " ", repository, " "]).collect()
}

fn stored_template(db: &Connection, id: i64) -> Result<Option<Vec<u8>>> {
    Ok(db.prepare_cached("SELECT body FROM templates WHERE id = ?")?.query_row([id], |row| row.get(0)).optional()?)
}

/// A template outlives the pod that it is made of, so it has none of its last words, failed calls or arguments.
fn new_template(uid: &str, lines: &[Line]) -> Result<Vec<u8>> {
    let is_plain = |line: &&Line| {
        let fact = line.observation.as_ref().map(|observation| &observation.fact);
        fact.is_some_and(|fact| {
            !fact.policy().is_only_for_trouble && fact.clone().redacted(false).as_ref() == Some(fact)
        })
    };
    pack::compress(&pack::encode(uid, lines.iter().filter(is_plain)), &[])
}

/// Says whether it did: not if the pod or the template has changed since they were read.
fn store(db: &Connection, pack: &Pack, templates: &Templates) -> Result<bool> {
    let Some(template) = templates.get(&pack.template) else { return Ok(false) };
    let stored = stored_template(db, pack.template)?;
    if Version::of(db, pack.pod)? != pack.version || stored.as_ref().is_some_and(|stored| stored != template) {
        return Ok(false);
    }
    if stored.is_none() {
        db.prepare_cached("INSERT INTO templates VALUES (?, 0, ?)")?.execute((pack.template, template))?;
    }
    // A new row each time, at the table's end, so that its pages are full.
    let id = db.prepare_cached("INSERT INTO packs VALUES (NULL, ?, ?)")?.insert((pack.template, &pack.body))?;
    let mut update = db.prepare_cached("UPDATE pods SET pack = ?, reducible = reducible AND NOT ? WHERE id = ?")?;
    update.execute((id, pack.is_reduced, pack.pod))?;
    db.prepare_cached("DELETE FROM observations WHERE pod = ?")?.execute([pack.pod])?;
    Ok(true)
}
