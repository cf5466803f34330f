//! The little of protobuf's wire format that OTLP needs. Field numbers are those of `opentelemetry-proto` v1.

use podvitals_model::Time;

/// An encoded message. Each method appends one field.
#[derive(Clone, Default)]
pub(super) struct Message(Vec<u8>);

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const LENGTH_DELIMITED: u64 = 2;

impl Message {
    pub(super) fn number(self, field: u64, value: u64) -> Self {
        self.varint(field << 3 | VARINT).varint(value)
    }

    pub(super) fn time(self, field: u64, time: Time) -> Self {
        self.varint(field << 3 | FIXED_64).raw(&time.as_nanos().max(0).to_le_bytes())
    }

    /// A string, bytes or a nested message.
    pub(super) fn bytes(self, field: u64, value: impl AsRef<[u8]>) -> Self {
        self.varint(field << 3 | LENGTH_DELIMITED).varint(value.as_ref().len() as u64).raw(value.as_ref())
    }

    pub(super) fn repeated(self, field: u64, values: impl IntoIterator<Item = Self>) -> Self {
        values.into_iter().fold(self, |message, value| message.bytes(field, value))
    }

    /// Repeated `KeyValue`s, without those that have no value.
    pub(super) fn attributes<'a>(self, field: u64, pairs: impl IntoIterator<Item = (&'a str, Option<Self>)>) -> Self {
        let pair = |(key, value): (&str, Option<Self>)| Some(Self::default().bytes(1, key).bytes(2, value?));
        self.repeated(field, pairs.into_iter().filter_map(pair))
    }

    fn varint(mut self, mut value: u64) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.raw(&[value as u8])
    }

    fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// An `AnyValue` that is a string.
pub(super) fn text(value: impl AsRef<str>) -> Message {
    Message::default().bytes(1, value.as_ref())
}

/// An `AnyValue` that is a word of the vocabulary.
pub(super) fn word(value: impl Into<&'static str>) -> Message {
    text(value.into())
}

/// An `AnyValue` that is an integer.
pub(super) fn integer(value: impl Into<i64>) -> Message {
    Message::default().number(3, value.into().cast_unsigned())
}

/// An `AnyValue` that is a list.
pub(super) fn list(values: impl IntoIterator<Item = Message>) -> Message {
    Message::default().bytes(5, Message::default().repeated(1, values))
}
