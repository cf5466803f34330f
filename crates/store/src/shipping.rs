//! Reading a store in the order it was written, to send it on.

use crate::{Result, Store};

/// How far one store has been read. With the node's name it is the identity of an observation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// Drawn at random when the store was made.
    pub epoch: i64,
    /// Rises with each observation, not always by one. 0 is before the first.
    pub sequence: i64,
}

impl Store {
    /// The observations after `position` as lines of JSON, until they exceed `bytes`, with where they start and end.
    ///
    /// A position of another epoch means nothing here, so then they start at the beginning.
    pub fn read_after(&self, position: Position, bytes: usize) -> Result<(Position, String, Position)> {
        self.recovering(|database| {
            let epoch = database.epoch;
            let start = Position { epoch, sequence: if position.epoch == epoch { position.sequence } else { 0 } };
            let (db, mut lines, mut end) = (database.reader(), String::new(), start);
            let mut select =
                db.prepare_cached("SELECT sequence, body FROM observations WHERE sequence > ? ORDER BY 1")?;
            let mut rows = select.query([start.sequence])?;
            while lines.len() <= bytes
                && let Some(row) = rows.next()?
            {
                end.sequence = row.get(0)?;
                lines.extend([&row.get::<_, String>(1)?, "\n"]);
            }
            Ok((start, lines, end))
        })
    }
}
