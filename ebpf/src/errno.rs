//! The error numbers that the flight recorder tells apart.

pub const PERM: u16 = 1;
pub const NOENT: u16 = 2;
pub const IO: u16 = 5;
pub const NOEXEC: u16 = 8;
pub const AGAIN: u16 = 11;
pub const ACCES: u16 = 13;
pub const NOTDIR: u16 = 20;
pub const ISDIR: u16 = 21;
pub const NFILE: u16 = 23;
pub const MFILE: u16 = 24;
pub const NOSPC: u16 = 28;
pub const ROFS: u16 = 30;
pub const NOSYS: u16 = 38;
pub const ADDRINUSE: u16 = 98;
pub const ADDRNOTAVAIL: u16 = 99;
pub const NETUNREACH: u16 = 101;
pub const TIMEDOUT: u16 = 110;
pub const CONNREFUSED: u16 = 111;
pub const HOSTUNREACH: u16 = 113;
pub const DQUOT: u16 = 122;
