//! Internal to podvitals: observations kept in SQLite.
