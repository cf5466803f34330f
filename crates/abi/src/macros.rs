//! How the shared types are declared.

/// Defines [`Plain`](crate::Plain) structs. They have no padding either, which the verifier would see as uninitialised.
macro_rules! plain {
    ($($(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        #[repr(C)]
        pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }

        // SAFETY: it is `repr(C)`, and each field is `Plain` itself.
        #[expect(unsafe_code, reason = "plain data is read from bytes")]
        unsafe impl $crate::plain::Plain for $name where $($type: $crate::plain::Plain,)* {}
        const _: () = assert!(size_of::<$name>() == 0 $(+ size_of::<$type>())*, "padding");
    )*};
}

/// Defines enums that cross as integers. No code is 0, so that zeroed memory means nothing.
macro_rules! codes {
    ($($(#[$doc:meta])* enum $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $code:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$variant_doc])* $variant = $code,)* }

        impl $name {
            /// The variant with this code.
            pub fn from_code(code: impl Into<u64>) -> Option<Self> {
                match code.into() {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    )*};
}

/// Defines the members of kernel structs that are read, by what is lost without them.
macro_rules! fields {
    ($($need:ident { $($field:ident = $path:literal,)* })*) => {
        /// A member of a kernel struct that the probe reads.
        #[derive(Clone, Copy)]
        pub enum Field { $($(#[doc = concat!("`", $path, "`")] $field,)*)* }

        /// Each [`Field`] in order: its struct and members, with `|` between alternatives, and who needs it.
        pub const FIELDS: &[(&str, Need)] = &[$($(($path, Need::$need),)*)*];
    };
}

/// Defines the hooks: each one's name, how, where and when it attaches, and the hook that it is no use without.
macro_rules! hooks {
    ($($(#[$doc:meta])* $hook:ident = $name:literal, $method:ident $target:literal $(when $when:ident)? $(, needs $needed:ident)?;)*) => {
        /// An eBPF program.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Hook { $($(#[$doc])* $hook,)* }

        impl Hook {
            /// Each, in the order of attaching.
            pub const ALL: &[Self] = &[$(Self::$hook,)*];

            /// Its name in metrics.
            pub fn name(self) -> &'static str {
                match self { $(Self::$hook => $name,)* }
            }

            /// What sort of place it attaches to.
            pub fn attachment(self) -> Attachment {
                match self { $(Self::$hook => Attachment::$method,)* }
            }

            /// The tracepoint or function, which is also its program's name.
            pub fn target(self) -> &'static str {
                match self { $(Self::$hook => $target,)* }
            }

            /// Whether it runs so often that it is attached only while some container needs it.
            pub fn is_armed(self) -> bool {
                match self { $(Self::$hook => false $(|| stringify!($when) == "armed")?,)* }
            }

            /// The hooks that it is no use without.
            pub fn needs(self) -> &'static [Self] {
                match self { $(Self::$hook => &[$(Self::$needed)?],)* }
            }
        }
    };
}
