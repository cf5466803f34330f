//! The podvitals binary.

fn main() {}
