//! Open files, and places in the tree of mounts.

use podvitals_abi::Field;

use super::access::{Access, Probed, Struct};
use super::socket::Socket;
use super::task::Task;

/// `struct file`.
#[derive(Clone, Copy)]
pub struct File(Struct<Probed>);

/// A `struct dentry` in a `struct mount`.
#[derive(Clone, Copy)]
pub struct Place {
    mount: Struct<Probed>,
    entry: Struct<Probed>,
}

impl Task<Probed> {
    /// Its `struct fdtable`.
    pub fn descriptors(self) -> Option<Struct<Probed>> {
        self.0.follow(Field::TaskFiles)?.follow(Field::FilesTable)
    }

    pub fn file(self, descriptor: u32) -> Option<File> {
        let table = self.descriptors().filter(|table| descriptor < table.get(Field::TableSize))?;
        let file: u64 = Probed::read((table.get::<u64>(Field::TableFiles) + u64::from(descriptor) * 8) as *const u8);
        (file != 0).then(|| File(Struct::at(file as *const _)))
    }

    pub fn root(self) -> Option<Place> {
        Place::of(self.0.follow(Field::TaskDirectories)?, Field::RootMount, Field::RootEntry)
    }

    pub fn working_directory(self) -> Option<Place> {
        Place::of(self.0.follow(Field::TaskDirectories)?, Field::WorkingMount, Field::WorkingEntry)
    }
}

impl File {
    pub fn place(self) -> Option<Place> {
        Place::of(self.0, Field::FileMount, Field::FileEntry)
    }

    pub fn socket(self) -> Option<Socket<Probed>> {
        // Only a socket's data points back to its file.
        let socket =
            self.0.follow(Field::FileData).filter(|data| data.get::<u64>(Field::SocketFile) == self.0.address());
        socket?.follow(Field::SocketInner).map(Socket)
    }
}

impl Place {
    fn of(owner: Struct<Probed>, mount: Field, entry: Field) -> Option<Self> {
        Some(Self { mount: Struct::around(owner.get(mount), Field::MountInner), entry: owner.follow(entry)? })
    }

    pub fn is(self, other: Self) -> bool {
        (self.mount.address() ^ other.mount.address()) | (self.entry.address() ^ other.entry.address()) == 0
    }

    /// Where its mount is mounted, if it is the top of that.
    pub fn mount_point(self) -> Option<Self> {
        let pointer = |field| Struct::at(self.mount.get::<u64>(field) as *const _);
        (self.entry.address() == self.mount.get::<u64>(Field::MountRoot))
            .then(|| Self { mount: pointer(Field::MountParent), entry: pointer(Field::MountPoint) })
    }

    pub fn name(self) -> *const u8 {
        self.entry.get::<u64>(Field::EntryName) as *const u8
    }

    /// Its directory. A pipe or a socket has none.
    pub fn parent(self) -> Option<Self> {
        let entry = self.entry.follow(Field::EntryParent).filter(|parent| parent.address() != self.entry.address())?;
        Some(Self { entry, ..self })
    }
}
