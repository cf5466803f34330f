//! The connections to one file, or to memory.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use rusqlite::config::DbConfig;
use rusqlite::functions::FunctionFlags;
use rusqlite::{Connection, OpenFlags};
use siphasher::sip::SipHasher13;

use crate::error::{Error, FORMAT, Result};
use crate::limits::Limits;

/// Entry N takes a file from format N to N + 1.
const MIGRATIONS: [&str; FORMAT as usize] = [
    include_str!("schema.sql"),
    include_str!("format-2.sql"),
    include_str!("format-3.sql"),
    include_str!("format-4.sql"),
];

/// A power cut can undo commits that were already shipped. Skipping ahead at each start keeps their numbers unused.
const SEQUENCE_SKIP: i64 = 1 << 20;

pub(crate) struct Database {
    writer: Mutex<Connection>,
    readers: Vec<Mutex<Connection>>,
    pub(crate) epoch: i64,
    pub(crate) capacity: u64,
    pub(crate) durable: bool,
    pub(crate) opened: Instant,
    /// When the file was last tried.
    pub(crate) tried: Instant,
}

impl Database {
    pub(crate) fn open(path: &Path, limits: &Limits) -> Result<Self> {
        if !path.exists() {
            path.parent().map(fs::create_dir_all).transpose()?;
            let mut options = fs::File::options();
            #[cfg(unix)]
            options.mode(0o600);
            options.append(true).create(true).open(path)?;
        }
        let mut writer = set_up(Connection::open(path)?)?;
        let format = format_of(&writer)?;
        if format > FORMAT {
            writer.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            return Err(Error::Newer { path: path.to_owned(), format });
        }
        let cache_kib = limits.cache_bytes >> 10;
        writer.execute_batch(&format!(
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
             PRAGMA temp_store = MEMORY; PRAGMA cache_size = -{cache_kib};
             PRAGMA wal_autocheckpoint = {pages}; PRAGMA journal_size_limit = {log_bytes};",
            pages = (limits.bytes >> 12 >> 7).clamp(64, 16_384),
            log_bytes = (limits.bytes >> 6).max(1 << 20),
        ))?;
        migrate(&mut writer)?;
        // SQLite has no error code for a missing table, column or index, so it is found now and not at its first use.
        if shape(&writer)? != shape(&Self::in_memory(0)?.writer())? {
            return Err(Error::Schema);
        }
        writer.execute("UPDATE sqlite_sequence SET seq = seq + ? WHERE name = 'observations'", [SEQUENCE_SKIP])?;
        writer.pragma_update(None, "synchronous", "NORMAL")?;
        let reader = |_| {
            let reader = Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?;
            // The root file system may be read-only, so a sort must not spill to a file. Each write empties a reader's cache.
            reader.execute_batch("PRAGMA query_only = ON; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -512;")?;
            Ok(Mutex::new(set_up(reader)?))
        };
        Self::new(writer, (0..limits.readers).map(reader).collect::<Result<_>>()?, limits.bytes, true)
    }

    pub(crate) fn in_memory(capacity: u64) -> Result<Self> {
        let mut writer = set_up(Connection::open_in_memory()?)?;
        writer.pragma_update(None, "temp_store", "MEMORY")?;
        migrate(&mut writer)?;
        Self::new(writer, Vec::new(), capacity, false)
    }

    fn new(writer: Connection, readers: Vec<Mutex<Connection>>, capacity: u64, durable: bool) -> Result<Self> {
        let epoch = epoch(&writer)?;
        let now = Instant::now();
        Ok(Self { writer: Mutex::new(writer), readers, epoch, capacity, durable, opened: now, tried: now })
    }

    pub(crate) fn writer(&self) -> MutexGuard<'_, Connection> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn reader(&self) -> MutexGuard<'_, Connection> {
        let idle = self.readers.iter().find_map(|reader| reader.try_lock().ok());
        idle.unwrap_or_else(|| {
            self.readers.last().unwrap_or(&self.writer).lock().unwrap_or_else(PoisonError::into_inner)
        })
    }
}

/// It is part of the format.
pub(crate) fn hash(text: &str) -> i64 {
    SipHasher13::new().hash(text.as_bytes()).cast_signed()
}

fn set_up(db: Connection) -> Result<Connection> {
    db.set_prepared_statement_cache_capacity(48);
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    db.create_scalar_function("hash", 1, flags, |call| Ok(call.get_raw(0).as_str().ok().map(hash)))?;
    Ok(db)
}

/// It tells one database from its replacement.
pub(crate) fn epoch(db: &Connection) -> Result<i64> {
    Ok(db.prepare_cached("SELECT value FROM meta WHERE key = 'epoch'")?.query_row([], |row| row.get(0))?)
}

fn format_of(db: &Connection) -> Result<u32> {
    Ok(db.pragma_query_value(None, "user_version", |row| row.get(0))?)
}

/// Its tables with their columns, and its indexes.
fn shape(db: &Connection) -> Result<Option<String>> {
    let sql = "SELECT group_concat(concat_ws(' ', s.name, t.name), ',' ORDER BY s.name, t.cid)
               FROM sqlite_schema s LEFT JOIN pragma_table_info(s.name) t WHERE s.name NOT GLOB 'sqlite_stat*'";
    Ok(db.query_row(sql, [], |row| row.get(0))?)
}

fn migrate(db: &mut Connection) -> Result<()> {
    let transaction = db.transaction()?;
    for (migration, format) in MIGRATIONS.iter().zip(1..=FORMAT).skip(format_of(&transaction)? as usize) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", format)?;
    }
    Ok(transaction.commit()?)
}
