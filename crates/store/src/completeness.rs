//! From when on the store has dropped no pod.

use podvitals_model::Time;

use crate::error::Result;
use crate::eviction::used_bytes;
use crate::priority::Priority;
use crate::store::Store;

impl Store {
    /// Every pod that ended after this time is still here.
    pub fn complete_since(&self, now: Time) -> Result<Time> {
        let (by_age, capacity) = (now - self.storage().limits.age, self.storage().database().capacity);
        self.read(|db| {
            if used_bytes(db)? < capacity / 10 * 9 {
                return Ok(by_age);
            }
            // A full store gives up its healthy pods first, from the oldest on.
            let mut select = db.prepare_cached("SELECT min(updated) FROM pods WHERE worth = ?")?;
            let oldest: Option<i64> = select.query_row([Priority::Healthy as i64], |row| row.get(0))?;
            Ok(oldest.map_or(now, Time::from_nanos).max(by_age))
        })
    }
}
