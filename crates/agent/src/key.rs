//! The node's key for command digests. It outlives the process so that stored digests still match.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use podvitals_model::CommandKey;
use podvitals_store::replace_file;

/// Reads the key, or makes one if it is missing or damaged. A key that cannot be saved serves until the next start.
pub(super) fn load_or_create(directory: &Path) -> io::Result<CommandKey> {
    let (path, mut key) = (directory.join("command.key"), [0; 16]);
    if File::open(&path).and_then(|mut file| file.read_exact(&mut key)).is_err() {
        File::open("/dev/urandom")?.read_exact(&mut key)?;
        if let Err(error) = fs::create_dir_all(directory).and_then(|()| replace_file(&path, &key)) {
            tracing::warn!("cannot save {}: {error}", path.display());
        }
    }
    Ok(CommandKey(key))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn the_key_is_private_and_lasts_until_it_is_damaged() {
        let directory = tempfile::tempdir().unwrap();
        let (path, load) = (directory.path().join("command.key"), || load_or_create(directory.path()).unwrap().0);
        let first = load();
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(load(), first);
        fs::write(&path, "short").unwrap();
        let second = load();
        assert_ne!(second, first);
        assert_eq!(load(), second);
    }
}
