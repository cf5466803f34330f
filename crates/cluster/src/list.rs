//! Reads a list one item at a time.
//!
//! The API server's cache may ignore `limit`, and pages from etcd would make it read every pod of the cluster for each
//! node. So the answer comes whole, tens of megabytes of it, and is never held.

use std::fmt;
use std::io::{self, BufReader, Read};
use std::pin::pin;
use std::time::Duration;

use futures::{AsyncRead, AsyncReadExt};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use tokio::sync::mpsc;
use tokio::time::timeout;

const CHUNK_BYTES: usize = 32 << 10;
/// Chunks, and parsed items, that may wait.
const QUEUE: usize = 4;

/// Hands each item to `each`, and returns the list's resource version. `stall` is how long the body may stand still.
pub(crate) async fn read<K: DeserializeOwned + Send + 'static>(
    body: impl AsyncRead,
    stall: Duration,
    mut each: impl AsyncFnMut(K),
) -> io::Result<Option<String>> {
    let ((chunks, received), (sender, mut items)) = (mpsc::channel(QUEUE), mpsc::channel(QUEUE));
    // serde cannot wait for input without blocking.
    let parser = tokio::task::spawn_blocking(move || {
        let input = BufReader::new(Chunks { received, current: io::Cursor::default() });
        serde_json::Deserializer::from_reader(input).deserialize_map(List(&sender))
    });
    let download = async move {
        let mut body = pin!(body);
        loop {
            let mut chunk = vec![0; CHUNK_BYTES];
            let length = timeout(stall, body.read(&mut chunk)).await??;
            chunk.truncate(length);
            if length == 0 || chunks.send(chunk).await.is_err() {
                return io::Result::Ok(());
            }
        }
    };
    let deliver = async {
        while let Some(item) = items.recv().await {
            each(item).await;
        }
    };
    tokio::join!(download, deliver).0?;
    Ok(parser.await??.resource_version)
}

struct Chunks {
    received: mpsc::Receiver<Vec<u8>>,
    current: io::Cursor<Vec<u8>>,
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.current.read(buffer)? {
            0 => {
                self.current = io::Cursor::new(self.received.blocking_recv().unwrap_or_default());
                self.current.read(buffer)
            }
            length => Ok(length),
        }
    }
}

struct List<'a, K>(&'a mpsc::Sender<K>);

impl<'de, K: DeserializeOwned> Visitor<'de> for List<'_, K> {
    type Value = ListMeta;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<ListMeta, A::Error> {
        let mut metadata = None;
        while let Some(name) = fields.next_key::<String>()? {
            match name.as_str() {
                "metadata" => metadata = Some(fields.next_value()?),
                "items" => fields.next_value_seed(Items(self.0))?,
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        metadata.ok_or_else(|| de::Error::missing_field("metadata"))
    }
}

struct Items<'a, K>(&'a mpsc::Sender<K>);

impl<'de, K: DeserializeOwned> DeserializeSeed<'de> for Items<'_, K> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, K: DeserializeOwned> Visitor<'de> for Items<'_, K> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list's items")
    }

    /// Go writes an empty list as null.
    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.0.blocking_send(item).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn numbers(text: &str) -> (Vec<u32>, Option<Option<String>>) {
        let mut items = Vec::new();
        let version = read(text.as_bytes(), Duration::from_secs(60), async |item| items.push(item)).await;
        (items, version.ok())
    }

    #[tokio::test]
    async fn a_list_is_read_in_any_order_and_one_that_breaks_off_is_an_error() {
        let (all, version) = (Vec::from_iter(0..20_000), Some(Some("7".to_owned())));
        let text = format!(r#"{{"kind": "List", "items": {all:?}, "metadata": {{"resourceVersion": "7"}}}}"#);
        assert_eq!(numbers(&text).await, (all, version.clone()));
        assert_eq!(numbers(r#"{"metadata": {"resourceVersion": "7"}, "items": null}"#).await, (vec![], version));
        assert_eq!(numbers(r#"{"metadata": {}, "items": [1, 2, "#).await, (vec![1, 2], None));
        assert_eq!(numbers(&format!("<html>{text}")).await, (vec![], None));
    }
}
